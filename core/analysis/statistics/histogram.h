#pragma once

#include "core/analysis/statistics/distribution.h"

namespace wscope {

struct HistogramRequest {
    std::size_t bins = 64;
    /// The values to cover; all of them by default. With `logMagnitude`, these are magnitudes above zero.
    std::optional<std::pair<double, double>> range;
    /// Bins of |x| that grow in ratio. Zeros are left out.
    bool logMagnitude = false;
    /// Give exactly `bins` bins, even where the dtype's grid has fewer steps and they will show as a comb.
    bool exactBinCount = false;
};

/// Exact counts of edges[i] <= x < edges[i + 1]; a maximum on the last edge counts too. Edges lie on the grid of
/// the dtype, so they may reach a little past the range asked for. Empty if there is nothing to count.
struct Histogram {
    std::vector<double> edges;
    std::vector<std::uint64_t> counts;
    bool logMagnitude = false;

    /// What to draw: the count, corrected where the grid made this bin wider or narrower than the average.
    double height(std::size_t bin) const;
};

/// It reads the tensor again where its levels are too coarse, so it belongs in a job.
Histogram histogramOf(const Distribution& distribution, const HistogramRequest& request, const Job& job = {});
/// Over the same edges, to overlay.
std::vector<Histogram> histogramsOf(std::span<const DistributionPtr> distributions, const HistogramRequest& request,
                                    const Job& job = {});
Sketch sketchOf(const Distribution& distribution, const Job& job = {});

} // namespace wscope
