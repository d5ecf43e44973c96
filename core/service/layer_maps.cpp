#include "core/service/layer_maps.h"

#include "core/analysis/compare/part_changes.h"
#include "core/analysis/maps/parts.h"
#include "core/analysis/spectra/spectrum.h"
#include "core/analysis/statistics/computed_sources.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/roles.h"
#include "core/service/hosts/client.h"
#include "core/service/metric.h"

#include <array>

namespace wscope::service {
namespace {

using Number = std::optional<double>;

constexpr auto ofTensors = std::to_array<Metric<Stats>>({
    {"Std", [](const Stats& stats) -> Number { return faultIn(stats).value_or(stats.std); }},
    {"Largest magnitude",
     [](const Stats& stats) -> Number { return faultIn(stats).value_or(stats.largestMagnitude()); }},
    {"RMS", [](const Stats& stats) -> Number { return faultIn(stats).value_or(stats.rms()); }},
    {"Share of zeros", [](const Stats& stats) -> Number { return faultIn(stats).value_or(stats.zeroShare()); }},
    {"NaN and Inf", [](const Stats& stats) -> Number { return static_cast<double>(stats.nan + stats.inf); }},
});

constexpr auto ofPairs = std::to_array<Metric<PairResult>>({
    {"Relative L2",
     [](const PairResult& pair) -> Number {
         return pair.figures()->notFinite > 0 ? pair.figures()->maxAbs() : pair.figures()->relativeL2();
     }},
    {"Largest difference", [](const PairResult& pair) -> Number { return pair.figures()->maxAbs(); }},
    {"Share changed",
     [](const PairResult& pair) -> Number {
         return static_cast<double>(pair.figures()->changed) / static_cast<double>(pair.figures()->count);
     }},
    {"Error over the quantization's usual",
     [](const PairResult& pair) {
         return pair.usualError > 0 ? Number(pair.figures()->relativeL2() / pair.usualError) : Number();
     }},
});

/// The stable rank follows the metrics of each table, as it alone takes more passes.
std::vector<std::string_view> withRank(std::vector<std::string_view> names, std::string_view name)
{
    names.push_back(name);
    return names;
}

/// `sources` is by entry, and null where there is nothing to measure.
void measureStableRanks(std::span<KeyedMetric> entries, std::span<const SourcePtr> sources, const Job& job)
{
    std::vector<KeyedMetric*> measured;
    std::vector<SourcePtr> matrices;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (sources[i] && layerKeyOf(entries[i].key)) {
            measured.push_back(&entries[i]);
            matrices.push_back(sources[i]);
        }
    }
    const SpectrumRequest request{.top = 1};
    forEachSpectrum(matrices, request, job, [&](std::size_t i) {
        measured[i]->value = spectrumOf(matrices[i], request, job).stableRank().value_or(0);
    });
}

} // namespace

std::vector<std::string_view> checkpointMetrics()
{
    return withRank(namesOf(ofTensors), "Stable rank");
}

std::vector<std::string_view> comparisonMetrics()
{
    return withRank(namesOf(ofPairs), "Stable rank of the change");
}

LayerMap layerMap(const Snapshot& snapshot, const StatsCache& cache, std::span<const std::uint32_t> tensors,
                  const LayerMapRequest& request, const Job& job)
{
    const bool isRank = request.metric == ofTensors.size();
    if (const auto hosted = hosts::nameOf(*snapshot.checkpoint); hosted && (isRank || !request.partsOf.empty())) {
        return hosts::layerMap(*hosted, tensors, request, job);
    }
    std::vector<KeyedMetric> entries;
    std::vector<const Tensor*> mapped;
    std::vector<SourcePtr> sound;
    for (const std::uint32_t position : tensors) {
        const Tensor& tensor = snapshot.tensor(position);
        // A scalar, such as an optimizer's step, has no spread to show.
        if (tensor.elements() > 1 && !tensor.isCompanion && (!isRank || hasSpectrum(logicalShapeOf(tensor)))) {
            const std::optional<Stats> stats = cache.find(tensor.values);
            const auto metric = isRank ? faultIn : ofTensors.at(request.metric).of;
            entries.push_back({snapshot.keyOf(position), stats ? metric(*stats) : std::nullopt});
            mapped.push_back(&tensor);
            sound.push_back(stats && !faultIn(*stats) ? tensor.values : nullptr);
        }
    }
    if (isRank) {
        measureStableRanks(entries, sound, job);
        return layerMapOf(entries, request);
    }
    const PartFinder finder(*snapshot.checkpoint);
    const auto layoutOf = [&](std::size_t entry) {
        return finder.layoutOf(entries[entry].key, mapped[entry]->values->shape());
    };
    const auto measure = [&](std::size_t entry, const PartLayout& layout) {
        std::vector<Number> values;
        if (entries[entry].value) {
            std::ranges::transform(statsOfParts(*mapped[entry]->values, layout, job), std::back_inserter(values),
                                   ofTensors.at(request.metric).of);
        }
        return values;
    };
    return layerMapOf(entries, request, {layoutOf, measure});
}

LayerMap layerMap(const Comparison& comparison, std::span<const std::uint32_t> pairs, const LayerMapRequest& request,
                  const Job& job)
{
    const bool isRank = request.metric == ofPairs.size();
    if (const auto hosted = hosts::nameOf(comparison); hosted && (isRank || !request.partsOf.empty())) {
        return hosts::layerMap(*hosted, pairs, request, job);
    }
    std::vector<KeyedMetric> entries;
    std::vector<std::uint32_t> mapped;
    std::vector<SourcePtr> changes;
    for (const std::uint32_t pair : pairs) {
        const Tensor* tensor = comparison.leftOf(pair);
        if (tensor == nullptr || comparison.rightOf(pair) == nullptr || tensor->elements() <= 1 ||
            tensor->isCompanion || (isRank && !hasSpectrum(logicalShapeOf(*tensor)))) {
            continue;
        }
        const Difference* change = comparison.results[pair].figures();
        const bool isMeasured = change != nullptr && change->count > 0;
        // The relative L2 is also the stable rank to show where the change is zero or not finite.
        entries.push_back(
            {comparison.keyOf(pair),
             isMeasured ? ofPairs.at(isRank ? 0 : request.metric).of(comparison.results[pair]) : std::nullopt});
        mapped.push_back(pair);
        const auto [left, right] = comparison.sidesOf(pair);
        changes.push_back(isRank && isMeasured && left && change->changed > 0 && change->notFinite == 0
                              ? differenceSource(left, right)
                              : nullptr);
    }
    if (isRank) {
        measureStableRanks(entries, changes, job);
        return layerMapOf(entries, request);
    }
    const PairParts finder(comparison);
    const auto layoutOf = [&](std::size_t entry) { return finder.layoutOf(comparison, mapped[entry]); };
    const auto measure = [&](std::size_t entry, const PartLayout& layout) {
        const auto [left, right] = comparison.sidesOf(mapped[entry]);
        std::vector<Number> values;
        if (entries[entry].value) {
            std::ranges::transform(
                changesOfParts(*left, *right, layout, job), std::back_inserter(values), [&](const Difference& change) {
                    return ofPairs.at(request.metric)
                        .of({.difference = change, .usualError = comparison.results[mapped[entry]].usualError});
                });
        }
        return values;
    };
    return layerMapOf(entries, request, {layoutOf, measure});
}

} // namespace wscope::service
