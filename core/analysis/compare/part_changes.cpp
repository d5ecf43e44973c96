#include "core/analysis/compare/part_changes.h"

#include "core/analysis/maps/parts.h"
#include "core/analysis/maps/vocabulary.h"
#include "core/base/thread_pool.h"
#include "core/checkpoint/encoding.h"

#include <cmath>
#include <numeric>

namespace wscope {
namespace {

std::vector<PartChange> rankedParts(const Comparison& comparison, std::size_t pair, const PartLayout& layout,
                                    std::span<const std::string> vocabulary, const Job& job)
{
    const auto [left, right] = comparison.sidesOf(pair);
    const std::vector<Difference> changes = changesOfParts(*left, *right, layout, job);
    std::vector<double> sizes(changes.size());
    std::ranges::transform(changes, sizes.begin(), sizeOf);
    std::vector<std::uint64_t> order(changes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::uint64_t part) { return sizes[part]; });
    constexpr std::size_t mostRows = 100;
    order.resize(layout.kind == PartKind::Tokens ? std::min(order.size(), mostRows) : order.size());
    std::vector<PartChange> parts;
    parts.reserve(order.size());
    for (const std::uint64_t part : order) {
        parts.push_back({pair, layout.kind, part, labelOfPart(layout, part, vocabulary), changes[part]});
    }
    return parts;
}

} // namespace

double sizeOf(const Difference& change)
{
    return change.notFinite > 0 ? HUGE_VAL : change.relativeL2();
}

std::optional<PartLayout> PairParts::layoutOf(const Comparison& comparison, std::size_t pair) const
{
    const SourcePtr values = comparison.sidesOf(pair).second;
    if (!values) {
        return std::nullopt;
    }
    const Tensor& left = *comparison.leftOf(pair);
    const Tensor& right = *comparison.rightOf(pair);
    // A side that was transposed to bring it into line no longer has its parts along the same axis.
    const auto keepsItsAxes = [&](const Tensor& tensor) {
        const Shape& own = tensor.values->shape();
        const bool isCutShort = own.size() == 2 && own.back() == values->shape().back() && own.front() != own.back();
        return tensor.values == comparison.sidesOf(pair).first || tensor.values == values || isCutShort;
    };
    for (const Tensor* tensor : {&right, &left}) {
        for (const PartFinder* finder : {tensor == &right ? &m_right : &m_left, &m_left, &m_right}) {
            if (const auto layout = finder->layoutOf(logicalKeyOf(*tensor), values->shape());
                layout && keepsItsAxes(*tensor)) {
                return layout;
            }
        }
    }
    return std::nullopt;
}

std::vector<std::string> vocabularyOf(const Comparison& comparison)
{
    std::vector<std::string> vocabulary = vocabularyOf(*comparison.right);
    return vocabulary.empty() ? vocabularyOf(*comparison.left) : vocabulary;
}

std::vector<std::vector<PartChange>> partChangesOf(const Comparison& comparison, const Job& job)
{
    const PairParts finder(comparison);
    std::vector<std::pair<std::size_t, PartLayout>> wanted;
    std::uint64_t bytes = 0;
    for (std::size_t pair = 0; pair < comparison.results.size(); ++pair) {
        const Difference* figures = comparison.results[pair].figures();
        if (const auto layout =
                figures != nullptr && figures->changed > 0 ? finder.layoutOf(comparison, pair) : std::nullopt) {
            wanted.emplace_back(pair, *layout);
            bytes += comparison.sidesOf(pair).first->bytes() + comparison.sidesOf(pair).second->bytes();
        }
    }
    job.beginStage("Comparing heads, experts and tokens", bytes);
    const bool hasTokens =
        std::ranges::any_of(wanted, [](const auto& one) { return one.second.kind == PartKind::Tokens; });
    const std::vector<std::string> vocabulary = hasTokens ? vocabularyOf(comparison) : std::vector<std::string>();
    std::vector<std::vector<PartChange>> parts(comparison.results.size());
    parallelFor(wanted.size(), job, [&](std::size_t i) {
        const auto& [pair, layout] = wanted[i];
        parts[pair] = rankedParts(comparison, pair, layout, vocabulary, job);
    });
    return parts;
}

} // namespace wscope
