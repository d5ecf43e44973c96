#include "core/analysis/compare/conclusions.h"

#include "core/analysis/statistics/computed_sources.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <fmt/format.h>

#include <cmath>

namespace wscope {
namespace {

/// The weight matrices inside layers that changed by a finite amount, those with the largest share of the change first.
std::vector<std::size_t> changedMatrices(const Comparison& comparison)
{
    std::vector<std::size_t> pairs;
    for (std::size_t pair = 0; pair < comparison.results.size(); ++pair) {
        const Difference* figures = comparison.results[pair].figures();
        const SourcePtr values = comparison.sidesOf(pair).second;
        if (comparison.totalOf(pair) == Total::Weights && figures != nullptr && figures->changed > 0 &&
            figures->notFinite == 0 && values && hasSpectrum(values->shape()) && layerKeyOf(comparison.keyOf(pair))) {
            pairs.push_back(pair);
        }
    }
    std::ranges::stable_sort(pairs, std::greater(),
                             [&](std::size_t pair) { return comparison.results[pair].figures()->differenceSquares; });
    return pairs;
}

template <typename Name>
std::pair<Name, double> mostChanged(const std::map<Name, Difference>& groups)
{
    const auto most = std::ranges::max_element(groups, {}, [](const auto& group) { return sizeOf(group.second); });
    return {most->first, sizeOf(most->second)};
}

std::string placeSentence(const Comparison& comparison, std::span<const std::size_t> matrices)
{
    std::map<std::string, Difference> roles;
    std::map<std::string, Difference> layers;
    for (const std::size_t pair : matrices) {
        const LayerKey place = *layerKeyOf(comparison.keyOf(pair));
        const std::string_view role = place.rest.ends_with(".weight") ? moduleOf(place.rest) : place.rest;
        roles[roleOf(role)] += *comparison.results[pair].figures();
        layers[joinKey(place.stack, std::to_string(place.layer))] += *comparison.results[pair].figures();
    }
    if (roles.size() < 2 || layers.size() < 2) {
        return "";
    }
    const auto [role, ofRole] = mostChanged(roles);
    const auto [layer, ofLayer] = mostChanged(layers);
    const auto amount = [](double share) { return share < 10 ? formatShare(share) : "× " + formatNumber(share, 2); };
    return fmt::format("For their size, the matrices moved most in {} ({}) and in {} ({}). ", role, amount(ofRole),
                       layer, amount(ofLayer));
}

std::string partsSentence(const Comparison& comparison, const Conclusions& found)
{
    std::vector<std::string> clauses;
    for (const std::vector<PartChange>& parts : found.leading) {
        if (parts.empty()) {
            continue;
        }
        if (parts.front().kind != PartKind::Tokens) {
            clauses.push_back(
                fmt::format("{} of {}", parts.front().label, moduleOf(comparison.keyOf(parts.front().pair))));
            continue;
        }
        std::vector<std::string> tokens;
        for (const PartChange& part : parts) {
            if (const std::string quoted = "“" + part.label + "”";
                tokens.size() < 3 && std::ranges::count(tokens, quoted) == 0) {
                tokens.push_back(quoted);
            }
        }
        clauses.push_back(fmt::format("the {} of {}", tokens.size() == 1 ? "row" : "rows", listOf(tokens)));
    }
    return clauses.empty() ? "" : fmt::format("Most changed: {}. ", fmt::join(clauses, "; "));
}

std::string rankVerdict(std::span<const Conclusions::Rank> ranks)
{
    if (ranks.size() < 2) {
        return ranks.empty() ? "" : rankSentence(ranks.front().spectrum, "the change");
    }
    std::size_t low = 0;
    std::size_t unknown = 0;
    std::size_t least = SIZE_MAX;
    std::size_t most = 0;
    for (const Conclusions::Rank& rank : ranks) {
        const std::optional<std::size_t> needed = rank.spectrum.rank90();
        low += rank.spectrum.isOfLowRank() ? 1 : 0;
        unknown += needed ? 0 : 1;
        least = std::min(least, needed.value_or(rank.spectrum.values.size()));
        most = std::max(most, needed.value_or(rank.spectrum.values.size()));
    }
    if (unknown == ranks.size()) {
        return fmt::format("In the {} matrices that moved furthest, 90% of the change needs a rank above {}.",
                           ranks.size(), least);
    }
    const std::string range = least == most ? std::to_string(most) : fmt::format("{} to {}", least, most);
    std::string_view verdict = low == ranks.size() ? "of low rank" : "of low rank in part";
    if (low == 0) {
        verdict = "not of low rank";
    }
    return fmt::format("The change is {}: in the {} matrices that moved furthest, 90% of it needs rank {}{}.", verdict,
                       ranks.size(), range, unknown > 0 ? " or more" : "");
}

std::vector<Conclusions::Rank> ranksOf(const Comparison& comparison, std::span<const std::size_t> matrices,
                                       const Job& job)
{
    constexpr std::size_t mostMatrices = 6;
    std::vector<Conclusions::Rank> ranks;
    for (const std::size_t pair : matrices.first(std::min(matrices.size(), mostMatrices))) {
        const auto [left, right] = comparison.sidesOf(pair);
        const SourcePtr change = differenceSource(left, right);
        job.beginStage("Finding the rank of the change", change->bytes());
        ranks.push_back({pair, spectrumOf(change, quickRequestFor(change->shape()), job)});
    }
    return ranks;
}

} // namespace

Conclusions conclusionsOf(const Comparison& comparison, const Job& job)
{
    Conclusions found{.partsByPair = partChangesOf(comparison, job)};
    for (std::size_t pair = 0; pair < found.partsByPair.size(); ++pair) {
        for (const PartChange& part : found.partsByPair[pair]) {
            // A bias is so small that its heads would crowd out those of the matrices.
            if (part.change.changed > 0 && comparison.totalOf(pair) == Total::Weights &&
                comparison.sidesOf(pair).second->shape().size() > 1) {
                found.leading[static_cast<std::size_t>(part.kind)].push_back(part);
            }
        }
    }
    const std::vector<std::size_t> matrices = changedMatrices(comparison);
    for (const std::size_t pair : matrices) {
        if (const auto expert = meaningOf(comparison.keyOf(pair)).expert) {
            found.leading[static_cast<std::size_t>(PartKind::Experts)].push_back({pair, PartKind::Experts, *expert,
                                                                                  fmt::format("expert {}", *expert),
                                                                                  *comparison.results[pair].figures()});
        }
    }
    constexpr std::size_t mostLeading = 100;
    for (std::vector<PartChange>& parts : found.leading) {
        std::ranges::stable_sort(parts, std::greater(), [](const PartChange& part) { return sizeOf(part.change); });
        parts.resize(std::min(parts.size(), mostLeading));
    }
    found.ranks = ranksOf(comparison, matrices, job);
    found.text =
        trim(placeSentence(comparison, matrices) + partsSentence(comparison, found) + rankVerdict(found.ranks));
    return found;
}

} // namespace wscope
