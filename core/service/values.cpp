#include "core/service/values.h"

#include "core/analysis/statistics/computed_sources.h"

namespace wscope {

Values::Values(const SourcePtr& source)
    : m_source(source), m_distribution([source](const Job& job) { return measureDistribution(source, job); })
{
}

namespace service {

std::optional<Values> valuesOf(const Tensor& tensor)
{
    return tensor.isReadable() ? std::optional(Values(tensor.values)) : std::nullopt;
}

const Error* problemOf(const Tensor& tensor)
{
    return tensor.values->problem();
}

bool isDecoded(const Tensor& tensor)
{
    return tensor.isReadable() && tensor.values != tensor.stored;
}

Values differenceOf(const Values& left, const Values& right)
{
    return Values(differenceSource(left.source(), right.source()));
}

std::optional<Stats> knownStatistics(const StatsCache& cache, const Tensor& tensor)
{
    return cache.find(tensor.values);
}

bool scanFailedOn(const StatsCache& cache, const Tensor& tensor)
{
    return cache.failure(tensor.values).has_value();
}

Stats statistics(const Values& values, StatsCache& cache, const Job& job)
{
    Stats stats = values.distribution(job)->stats;
    stats.sketch = sketchOf(*values.distribution(job), job);
    cache.insert(values.source(), stats);
    return stats;
}

Histograms histograms(std::span<const Values> all, const HistogramRequest& request, const Job& job)
{
    std::vector<DistributionPtr> distributions;
    Histograms counted;
    for (const Values& values : all) {
        distributions.push_back(values.distribution(job));
        counted.together = combined(counted.together, distributions.back()->stats);
    }
    counted.each = histogramsOf(distributions, request, job);
    return counted;
}

std::vector<double> quantiles(const Values& values, std::span<const double> shares, const Job& job)
{
    return quantilesOf(*values.distribution(job), shares, job);
}

Spectrum spectrum(const Values& values, const SpectrumRequest& request, const Job& job)
{
    return spectrumOf(values.source(), request, job);
}

HeatMap heatMap(const Values& values, const HeatMapRequest& request, const Job& job)
{
    return heatMapOf(values.source(), request, job);
}

Cells cells(const Values& values, const Plane& plane, const Region& region, const Job& job)
{
    const JobScope scope(job);
    return readCells(values.source(), plane, region);
}

std::optional<std::uint64_t> search(const Values& values, Sought sought, std::uint64_t from, const Job& job)
{
    return findElement(values.source(), sought, from, job);
}

std::vector<Placement> placements(const Tensor& tensor, const Job& job)
{
    const JobScope scope(job);
    return tensor.stored->placements();
}

} // namespace service

} // namespace wscope
