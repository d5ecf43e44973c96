#include "core/service/layer_maps.h"

#include "core/checkpoint/encoding.h"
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
        if (tensor.elements() > 1 &&
            !tensor.isCompanion) { // A scalar, such as an optimizer's step, has no spread to show.
            const std::optional<Stats> stats = cache.find(tensor.values);
            entries.push_back(
                {snapshot.keyOf(position), stats ? ofTensors.at(request.metric).of(*stats) : std::nullopt});
        }
    }
    return layerMapOf(entries, request);
}

LayerMap layerMap(const Comparison& comparison, std::span<const std::uint32_t> pairs, const LayerMapRequest& request)
{
    std::vector<KeyedMetric> entries;
    for (const std::uint32_t pair : pairs) {
        const Tensor* left = comparison.leftOf(pair);
        if (left != nullptr && comparison.rightOf(pair) != nullptr && left->elements() > 1 && !left->isCompanion) {
            const Difference* change = comparison.results[pair].figures();
            const bool isMeasured = change != nullptr && change->count > 0;
            entries.push_back({comparison.keyOf(pair),
                               isMeasured ? ofPairs.at(request.metric).of(comparison.results[pair]) : std::nullopt});
        }
    }
    return layerMapOf(entries, request);
}

} // namespace wscope::service
