#include "core/service/layer_maps.h"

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

constexpr auto ofPairs = std::to_array<Metric<Difference>>({
    {"Relative L2",
     [](const Difference& change) -> Number { return change.notFinite > 0 ? change.maxAbs() : change.relativeL2(); }},
    {"Largest difference", [](const Difference& change) -> Number { return change.maxAbs(); }},
    {"Share changed",
     [](const Difference& change) -> Number {
         return static_cast<double>(change.changed) / static_cast<double>(change.count);
     }},
});

} // namespace

std::vector<std::string_view> checkpointMetrics()
{
    return namesOf(ofTensors);
}

std::vector<std::string_view> comparisonMetrics()
{
    return namesOf(ofPairs);
}

LayerMap layerMap(const Snapshot& snapshot, const StatsCache& cache, std::span<const std::uint32_t> tensors,
                  const LayerMapRequest& request)
{
    std::vector<KeyedMetric> entries;
    for (const std::uint32_t position : tensors) {
        const Tensor& tensor = snapshot.tensor(position);
        if (tensor.elements() > 1) { // A scalar, such as an optimizer's step, has no spread to show.
            const std::optional<Stats> stats = cache.find(tensor.values);
            entries.push_back({tensor.key, stats ? ofTensors.at(request.metric).of(*stats) : std::nullopt});
        }
    }
    return layerMapOf(entries, request);
}

LayerMap layerMap(const Comparison& comparison, std::span<const std::uint32_t> pairs, const LayerMapRequest& request)
{
    std::vector<KeyedMetric> entries;
    for (const std::uint32_t pair : pairs) {
        const Tensor* left = comparison.leftOf(pair);
        if (left != nullptr && comparison.rightOf(pair) != nullptr && left->elements() > 1) {
            const Difference* change = comparison.results[pair].figures();
            const bool isMeasured = change != nullptr && change->count > 0;
            entries.push_back(
                {comparison.keyOf(pair), isMeasured ? ofPairs.at(request.metric).of(*change) : std::nullopt});
        }
    }
    return layerMapOf(entries, request);
}

} // namespace wscope::service
