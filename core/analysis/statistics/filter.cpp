#include "core/analysis/statistics/filter.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <re2/re2.h>

namespace wscope {
namespace {

[[noreturn]] void refuse(std::string_view word, std::string remedy)
{
    throw Error(ErrorKind::Invalid, "", fmt::format("cannot read '{}'", word), std::move(remedy));
}

bool compares(double value, std::string_view relation, double bound)
{
    return (value < bound && contains(relation, "<")) || (value > bound && contains(relation, ">")) ||
           (value == bound && (contains(relation, "=") || relation == ":"));
}

/// A number, a share such as "50%", or a count such as "1.5M" or "7B".
std::optional<double> parseBound(std::string_view name, std::string text)
{
    if (text.ends_with('%')) {
        const auto percent = parseNumber(std::string_view(text).substr(0, text.size() - 1));
        return percent ? std::optional(*percent / 100) : std::nullopt;
    }
    if (name != "size" && text.ends_with('b')) {
        text.back() = 'g';
    }
    const auto size = parseSize(text);
    const auto number = parseNumber(text);
    return number || !size ? number : std::optional(static_cast<double>(*size));
}

Shape parseShape(std::string_view word, std::string_view text)
{
    std::string sizes(text);
    std::erase_if(sizes, [](char c) { return c == '[' || c == ']' || c == '(' || c == ')'; });
    sizes = replaceAll(replaceAll(sizes, "×", ","), "x", ",");
    Shape shape;
    for (const std::string_view size : split(sizes, ',')) {
        if (const auto number = parseInteger(size); number && *number >= 0) {
            shape.push_back(static_cast<std::uint64_t>(*number));
        } else if (!size.empty() && size != "scalar") {
            refuse(word, "write a shape as in shape:768x3072");
        }
    }
    return shape;
}

const std::map<std::string_view, double (*)(const Tensor&)> tensorFigures{
    {"size", [](const Tensor& tensor) { return static_cast<double>(tensor.bytes()); }},
    {"params", [](const Tensor& tensor) { return static_cast<double>(elementCount(logicalShapeOf(tensor))); }},
    {"rank", [](const Tensor& tensor) { return static_cast<double>(logicalShapeOf(tensor).size()); }},
};

const std::map<std::string_view, std::function<double(const Stats&)>> statsFigures{
    {"min", &Stats::min}, {"max", &Stats::max}, {"absmax", &Stats::largestMagnitude}, {"mean", &Stats::mean},
    {"std", &Stats::std}, {"l2", &Stats::l2},   {"zeros", &Stats::zeroShare},
};

const std::map<std::string_view, std::uint64_t Stats::*> counts{
    {"nan", &Stats::nan}, {"inf", &Stats::inf}, {"zero", &Stats::zero}, {"zeros", &Stats::zero}};

} // namespace

TensorFilter::TensorFilter(std::string_view text)
{
    std::string tight = toLower(text);
    for (const std::string_view relation : {"<", ">", "=", ":"}) { // People also write "size > 100MB".
        tight = replaceAll(replaceAll(tight, fmt::format(" {}", relation), relation), fmt::format("{} ", relation),
                           relation);
    }
    for (std::string_view word : split(tight, ' ')) {
        const bool negated = word.size() > 1 && word[0] == '-';
        word = trim(word.substr(negated ? 1 : 0));
        if (!m_terms.empty() && word.size() > 1 && word.ends_with('b') && parseSize("1" + std::string(word)) &&
            m_terms.back().onTensor) {
            refuse(word, "write a size without a space, as in size>100MB");
        }
        if (!word.empty()) {
            m_terms.push_back(parseTerm(word));
            m_terms.back().negated = negated;
        }
    }
}

TensorFilter::Term TensorFilter::parseTerm(std::string_view word)
{
    const std::size_t nameEnd = std::min(word.find_first_of(":<>="), word.size());
    const std::size_t relationEnd = std::min(word.find_first_not_of(":<>=", nameEnd), word.size());
    const std::string_view name = nameEnd < word.size() ? word.substr(0, nameEnd) : "";
    const std::string relation(word.substr(nameEnd, relationEnd - nameEnd));
    const std::string operand(word.substr(relationEnd));
    if (name == "dtype") {
        const std::optional<DType> dtype = parseDType(operand);
        static const re2::RE2 scheme(R"(int\d|nf4|(nv|mx)fp[48]|unknown)");
        if (!dtype && !re2::RE2::FullMatch(operand, scheme)) {
            refuse(word, "name a dtype or a scheme, as in dtype:bf16 or dtype:int4");
        }
        return {.onTensor = [dtype, operand](const Tensor& tensor) {
            return tensor.dtype() == dtype || typeLabelOf(tensor) == operand;
        }};
    }
    if (name == "shape") {
        return {.onTensor = [shape = parseShape(word, operand)](const Tensor& tensor) {
            return logicalShapeOf(tensor) == shape;
        }};
    }
    if (name == "has") {
        if (!counts.contains(operand)) {
            refuse(word, "write has:nan, has:inf or has:zero");
        }
        return {.onStats = [count = counts.at(operand)](const Stats& stats) { return stats.*count > 0; }};
    }
    if (tensorFigures.contains(name) || statsFigures.contains(name)) {
        const std::optional<double> bound = parseBound(name, operand);
        if (!bound) {
            refuse(word, "compare with a number, as in size>100MB or std<0.01");
        }
        const auto termOn = [&](const auto& figure) {
            return [=](const auto& subject) { return compares(figure(subject), relation, *bound); };
        };
        return tensorFigures.contains(name) ? Term{.onTensor = termOn(tensorFigures.at(name))}
                                            : Term{.onStats = termOn(statsFigures.at(name))};
    }
    if (word.find_first_of("*?") != std::string_view::npos) {
        return {.onKey = [glob = std::string(word), inner = "*." + std::string(word)](std::string_view key) {
            return globSelects(glob, key) || globSelects(inner, key);
        }};
    }
    return {.onKey = [part = std::string(word)](std::string_view key) { return contains(key, part); }};
}

bool TensorFilter::needsStats() const
{
    return std::ranges::any_of(m_terms, [](const Term& term) { return static_cast<bool>(term.onStats); });
}

bool TensorFilter::matches(const Tensor& tensor, const Stats* stats) const
{
    const std::string key = isEmpty() ? "" : toLower(logicalKeyOf(tensor));
    return std::ranges::all_of(m_terms, [&](const Term& term) {
        if (term.onStats) {
            return stats != nullptr && term.onStats(*stats) != term.negated;
        }
        return (term.onKey ? term.onKey(key) : term.onTensor(tensor)) != term.negated;
    });
}

bool TensorFilter::matchesKey(std::string_view key) const
{
    const std::string lower = toLower(key);
    return std::ranges::all_of(m_terms,
                               [&](const Term& term) { return term.onKey && term.onKey(lower) != term.negated; });
}

} // namespace wscope
