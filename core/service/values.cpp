#include "core/service/values.h"

#include "core/analysis/statistics/computed_sources.h"
#include "core/service/hosts/client.h"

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
    const SourcePtr difference = differenceSource(left.source(), right.source());
    hosts::rememberDifference(difference, left.source(), right.source());
    return Values(difference);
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
    if (const auto hosted = hosts::nameOf(values.source())) {
        const Stats stats = hosts::statistics(*hosted, job);
        cache.insert(values.source(), stats);
        return stats;
    }
    Stats stats = values.distribution(job)->stats;
    stats.sketch = sketchOf(*values.distribution(job), job);
    cache.insert(values.source(), stats);
    return stats;
}

Histograms histograms(std::span<const Values> all, const HistogramRequest& request, const Job& job)
{
    if (std::optional<Histograms> hosted = hosts::histograms(all, request, job)) {
        return std::move(*hosted);
    }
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
    if (const auto hosted = hosts::nameOf(values.source())) {
        return hosts::quantiles(*hosted, shares, job);
    }
    return quantilesOf(*values.distribution(job), shares, job);
}

Spectrum spectrum(const Values& values, const SpectrumRequest& request, const Job& job)
{
    if (const auto hosted = hosts::nameOf(values.source())) {
        return hosts::spectrum(*hosted, request, job);
    }
    return spectrumOf(values.source(), request, job);
}

HeatMap heatMap(const Values& values, const HeatMapRequest& request, const Job& job)
{
    if (const auto hosted = hosts::nameOf(values.source())) {
        return hosts::heatMap(*hosted, values.shape(), request, job);
    }
    return heatMapOf(values.source(), request, job);
}

Cells cells(const Values& values, const Plane& plane, const Region& region, const Job& job)
{
    if (const auto hosted = hosts::nameOf(values.source())) {
        return hosts::cells(*hosted, values.shape(), plane, region, job);
    }
    const JobScope scope(job);
    return readCells(values.source(), plane, region);
}

std::optional<std::uint64_t> search(const Values& values, Sought sought, std::uint64_t from, const Job& job)
{
    if (const auto hosted = hosts::nameOf(values.source())) {
        return hosts::search(*hosted, values.shape(), sought, from, job);
    }
    return findElement(values.source(), sought, from, job);
}

std::vector<Placement> placements(const Tensor& tensor, const Job& job)
{
    const JobScope scope(job);
    return tensor.stored->placements();
}

} // namespace service

} // namespace wscope
