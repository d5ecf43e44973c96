#pragma once

#include "core/analysis/maps/heat_map.h"
#include "core/analysis/spectra/spectrum.h"
#include "core/analysis/statistics/histogram.h"
#include "core/analysis/statistics/search.h"
#include "core/analysis/statistics/stats_cache.h"
#include "core/service/lazy.h"

namespace wscope {

/// A handle to the numbers of a tensor, or to numbers computed from tensors. A view knows only their shape, and asks
/// the service for the rest. Copies share the one pass that measures them.
class Values {
public:
    explicit Values(const SourcePtr& source);

    const Shape& shape() const { return m_source->shape(); }
    std::uint64_t elements() const { return m_source->elements(); }

    /// These two are for the service alone.
    const SourcePtr& source() const { return m_source; }
    const DistributionPtr& distribution(const Job& job) const { return m_distribution.get(job); }

private:
    SourcePtr m_source;
    Lazy<DistributionPtr> m_distribution;
};

struct Histograms {
    std::vector<Histogram> each; // over the same edges
    Stats together;
};

namespace service {

/// Nothing if the tensor cannot be read.
std::optional<Values> valuesOf(const Tensor& tensor);
/// Why it cannot be read, or null.
const Error* problemOf(const Tensor& tensor);
/// True if its values are computed from what is stored, as those of a quantized tensor are.
bool isDecoded(const Tensor& tensor);
/// Right minus left, for two of one shape.
Values differenceOf(const Values& left, const Values& right);

/// What the scan has found so far. It reads nothing.
std::optional<Stats> knownStatistics(const StatsCache& cache, const Tensor& tensor);
bool scanFailedOn(const StatsCache& cache, const Tensor& tensor);
/// Measures ahead of the scan, and leaves the result in `cache`.
Stats statistics(const Values& values, StatsCache& cache, const Job& job);

Histograms histograms(std::span<const Values> all, const HistogramRequest& request, const Job& job);
std::vector<double> quantiles(const Values& values, std::span<const double> shares, const Job& job);
Spectrum spectrum(const Values& values, const SpectrumRequest& request, const Job& job);
HeatMap heatMap(const Values& values, const HeatMapRequest& request, const Job& job);
Cells cells(const Values& values, const Plane& plane, const Region& region, const Job& job);
/// The first such element at or after `from`, going on from the start if need be.
std::optional<std::uint64_t> search(const Values& values, Sought sought, std::uint64_t from, const Job& job);
/// Which file holds which part of the tensor.
std::vector<Placement> placements(const Tensor& tensor, const Job& job);

} // namespace service

} // namespace wscope
