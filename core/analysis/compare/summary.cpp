#include "core/analysis/compare/comparison.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <set>
#include <utility>

namespace wscope {
namespace {

/// The module that a tensor belongs to, without its layer: "self_attn.q_proj".
std::string moduleInLayerOf(std::string_view key)
{
    const std::optional<LayerKey> layer = layerKeyOf(key);
    const std::string_view name = layer && contains(layer->rest, ".") ? layer->rest : key;
    const std::string_view last = lastPart(name);
    const bool isLeaf = (last == "weight" || last == "bias") && last.size() < name.size();
    return roleOf(isLeaf ? name.substr(0, name.size() - last.size() - 1) : name);
}

/// ", all in self_attn.q_proj and v_proj", if the changes keep to a few modules or to one layer.
std::string whereChanged(const Comparison& comparison)
{
    std::set<std::string> modules;
    std::set<std::string> layers;
    constexpr std::size_t few = 4;
    for (std::size_t i = 0; i < comparison.results.size() && (modules.size() <= few || layers.size() <= 1); ++i) {
        if (comparison.results[i].status == Status::Changed) {
            const std::optional<LayerKey> layer = layerKeyOf(comparison.keyOf(i));
            modules.insert(moduleInLayerOf(comparison.keyOf(i)));
            layers.insert(layer ? joinKey(layer->stack, std::to_string(layer->layer)) : comparison.keyOf(i));
        }
    }
    if (layers.size() == 1 && modules.size() > 1) {
        return ", all in " + *layers.begin();
    }
    if (modules.size() > few) {
        return "";
    }
    std::vector<std::string> names;
    std::string_view previousParent;
    for (const std::string& module : modules) {
        const std::string_view parent = std::string_view(module).substr(0, module.size() - lastPart(module).size());
        names.emplace_back(parent == std::exchange(previousParent, parent) ? lastPart(module) : module);
    }
    return ", all in " + listOf(names, few);
}

bool isWorthQuoting(const std::optional<Difference>& difference)
{
    return difference && std::isfinite(difference->relativeL2()) && difference->relativeL2() > 0;
}

std::string amountOf(const Difference& difference)
{
    const double change = difference.relativeL2();
    return change < 10 ? formatShare(change) : "a factor of " + formatNumber(change, 2);
}

/// Step counters and random state would swamp a sum over all tensors, so the weights have their own.
std::string amountSentence(const Comparison& comparison, std::size_t changed, std::size_t first)
{
    const ComparisonTotals totals = totalsOf(comparison);
    std::vector<std::string> clauses;
    const auto add = [&](std::string_view subject, std::string_view verb, const std::optional<Difference>& difference) {
        if (isWorthQuoting(difference)) {
            clauses.push_back(clauses.empty() ? fmt::format("{} {} by {} in L2", subject, verb, amountOf(*difference))
                                              : fmt::format("{} by {}", toLower(subject), amountOf(*difference)));
        }
    };
    if (changed == 1) {
        add("It", "differs", *comparison.results[first].figures());
    }
    if (changed > 1 || (totals.coversAllWeights && comparison.results.size() > 1)) {
        add(totals.coversAllWeights ? "The weights" : "The edited weights", "differ", totals.weights);
    }
    if (changed > 1) {
        add("The optimizer's moments", "differ", totals.moments);
    }
    const bool weightsStayed = totals.weights && totals.weights->changed == 0;
    return (clauses.empty() ? "" : " " + listOf(clauses) + ".") + (weightsStayed ? " The weights are the same." : "");
}

std::string changedSentence(const Comparison& comparison, std::size_t changed, std::size_t matched)
{
    const auto first = static_cast<std::size_t>(
        std::ranges::find(comparison.results, Status::Changed, &PairResult::status) - comparison.results.begin());
    std::string text = changed == matched && matched > 1
                           ? fmt::format("All {} changed", countOf(matched, "tensor"))
                           : fmt::format("{} of {} changed", formatInteger(changed), countOf(matched, "tensor"));
    if (changed == 1) {
        text += ": " + comparison.keyOf(first);
    } else if (changed < matched) {
        text += whereChanged(comparison);
    }
    return text + "." + amountSentence(comparison, changed, first);
}

/// One broken tensor would be lost among the hundreds that a quantization changes.
std::string quantizationSentence(const Comparison& comparison, std::size_t changed)
{
    std::size_t usual = 0;
    std::vector<std::string> excessive;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        if (const PairResult& result = comparison.results[i]; result.status == Status::Changed) {
            usual += result.quantizationError == QuantizationError::Usual ? 1 : 0;
            if (result.quantizationError == QuantizationError::Excessive) {
                excessive.push_back(comparison.keyOf(i));
            }
        }
    }
    if (!excessive.empty()) {
        return fmt::format(" Quantization does not explain the error in {}.", listOf(excessive));
    }
    if (usual == changed) {
        return " That is in line with the quantization.";
    }
    return usual > 0 ? fmt::format(" Quantization explains {} of them.", formatInteger(usual)) : "";
}

std::string castDirection(const Comparison& comparison)
{
    std::set<std::pair<DType, DType>> casts;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        if (comparison.results[i].status == Status::Cast) {
            casts.emplace(comparison.leftOf(i)->dtype(), comparison.rightOf(i)->dtype());
        }
    }
    return casts.size() == 1 ? fmt::format(" ({} → {})", nameOf(casts.begin()->first), nameOf(casts.begin()->second))
                             : "";
}

} // namespace

std::string summaryOf(const Comparison& comparison)
{
    std::map<Status, std::size_t> counts;
    for (const PairResult& result : comparison.results) {
        ++counts[result.status];
    }
    const std::size_t matched = comparison.results.size() - counts[Status::OnlyLeft] - counts[Status::OnlyRight];
    const bool allMatched = matched == comparison.results.size();
    std::string text;
    if (matched == 0) {
        text = allMatched ? "There are no tensors to compare." : "No keys match.";
    } else if (counts[Status::Changed] > 0) {
        text = changedSentence(comparison, counts[Status::Changed], matched) +
               quantizationSentence(comparison, counts[Status::Changed]);
    }
    const auto mention = [&](Status status, std::string_view one, std::string_view many, const std::string& rest) {
        const std::size_t count = counts[status];
        if (count == 0) {
            return;
        }
        const bool all = count == matched && count > 1 && status != Status::OnlyLeft && status != Status::OnlyRight;
        const std::string subject =
            text.empty() ? countOf(count, all && !allMatched ? "matched tensor" : "tensor") : formatInteger(count);
        text += fmt::format("{}{}{} {} {}.", text.empty() ? "" : " ", all ? "All " : "", subject,
                            count == 1 ? one : many, rest);
    };
    mention(Status::Reshaped, "has", "have", "another shape");
    mention(Status::Cast, "is", "are", "exactly a cast" + castDirection(comparison));
    mention(Status::Close, "is", "are", "within the tolerance");
    if (counts[Status::Changed] == 0) {
        mention(Status::Identical, "is", "are", "identical");
    }
    mention(Status::OnlyLeft, "is", "are", "only on the left");
    mention(Status::OnlyRight, "is", "are", "only on the right");
    mention(Status::Unreadable, "is", "are", "unreadable");
    mention(Status::Pending, "is", "are", "still being compared");
    return text;
}

} // namespace wscope
