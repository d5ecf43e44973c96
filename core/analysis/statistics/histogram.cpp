#include "core/analysis/statistics/histogram.h"

#include "core/analysis/statistics/bin_edges.h"
#include "core/analysis/statistics/sketch.h"
#include "core/tensor/passes.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace wscope {
namespace {

using Resolution = Distribution::Resolution;
using Distributions = std::span<const Distribution* const>;

/// Finds the bin of a value, or `none`.
class Binner {
public:
    Binner(const Histogram& histogram, const Stats& stats)
        : m_edges(histogram.edges), m_magnitudes(histogram.logMagnitude), m_bins(m_edges.size() - 1),
          m_closed(m_edges.back() >= (m_magnitudes ? stats.largestMagnitude() : stats.max)),
          m_scale(static_cast<double>(m_bins) / (m_edges.back() - m_edges.front()))
    {
    }

    std::size_t none() const { return m_bins; }

    std::size_t operator()(double value) const
    {
        const double x = m_magnitudes ? std::abs(value) : value;
        const bool inside = x >= m_edges.front() && x < m_edges.back();
        if (!inside) {
            return m_closed && x == m_edges.back() ? m_bins - 1 : none();
        }
        if (const double guess = (x - m_edges.front()) * m_scale;
            !m_magnitudes && guess < static_cast<double>(m_bins)) {
            if (const auto bin = static_cast<std::size_t>(guess); m_edges[bin] <= x && x < m_edges[bin + 1]) {
                return bin;
            }
        }
        return static_cast<std::size_t>(std::ranges::upper_bound(m_edges, x) - m_edges.begin()) - 1;
    }

private:
    std::span<const double> m_edges;
    bool m_magnitudes;
    std::size_t m_bins;
    bool m_closed;
    double m_scale;
};

/// True if no edge cuts a bucket that holds values on both sides of it.
bool bucketsSuffice(const Distribution& distribution, const Histogram& histogram)
{
    const Stats& stats = distribution.stats;
    return !histogram.logMagnitude && histogram.edges.back() != stats.max &&
           std::ranges::all_of(histogram.edges, [&](double edge) {
               return edge > stats.max || std::fmod(edge, gridStep(DType::BFloat16, std::abs(edge))) == 0 ||
                      edge <= distribution.levels.front().value;
           });
}

void countInto(Histogram& histogram, const Distribution& distribution, const Job& job)
{
    const Binner binOf(histogram, distribution.stats);
    histogram.counts.assign(binOf.none() + 1, 0);
    if (distribution.resolution == Resolution::Exact || distribution.stats.finite() == 0 ||
        (distribution.resolution == Resolution::Buckets && bucketsSuffice(distribution, histogram))) {
        for (const Distribution::Level& level : distribution.levels) {
            histogram.counts[binOf(level.value)] += level.count;
        }
    } else {
        std::mutex mutex;
        forEachStretch(*distribution.source, job, [&](ElementRange stretch) {
            std::vector<std::uint64_t> counts(histogram.counts.size());
            forEachChunkAsDoubles(*distribution.source, stretch, job,
                                  [&](std::uint64_t, std::span<const double> values) {
                                      for (const double value : values) {
                                          ++counts[binOf(value)];
                                      }
                                  });
            const std::scoped_lock lock(mutex);
            std::ranges::transform(counts, histogram.counts, histogram.counts.begin(), std::plus());
        });
    }
    histogram.counts.pop_back();
}

double smallestMagnitude(const Distribution& distribution, const Job& job)
{
    const auto lower = [](double& smallest, double value) {
        smallest = value != 0 && std::abs(value) < smallest ? std::abs(value) : smallest;
    };
    double smallest = DBL_MAX;
    if (distribution.resolution == Resolution::Exact) {
        for (const Distribution::Level& level : distribution.levels) {
            lower(smallest, level.value);
        }
        return smallest;
    }
    std::mutex mutex;
    forEachStretch(*distribution.source, job, [&](ElementRange stretch) {
        double own = DBL_MAX;
        forEachChunkAsDoubles(*distribution.source, stretch, job, [&](std::uint64_t, std::span<const double> values) {
            std::ranges::for_each(values, [&](double value) { lower(own, value); });
        });
        const std::scoped_lock lock(mutex);
        lower(smallest, own);
    });
    return smallest;
}

std::pair<double, double> fullRange(Distributions all, bool magnitudes, const Job& job)
{
    double low = DBL_MAX;
    double high = -DBL_MAX;
    for (const Distribution* one : all) {
        if (one->stats.finite() > (magnitudes ? one->stats.zero : 0)) {
            low = std::min(low, magnitudes ? smallestMagnitude(*one, job) : one->stats.min);
            high = std::max(high, magnitudes ? one->stats.largestMagnitude() : one->stats.max);
        }
    }
    return {low, high};
}

DType coarsestGrid(Distributions all, double magnitude)
{
    const auto step = [&](const Distribution* one) { return gridStep(one->stats.narrowest, magnitude); };
    return (*std::ranges::max_element(all, {}, step))->stats.narrowest;
}

std::vector<double> linearEdges(Distributions all, double low, double high, const HistogramRequest& request)
{
    const double magnitude = std::max(std::abs(low), std::abs(high));
    const DType grid = coarsestGrid(all, magnitude);
    if (low == high && (isFloat(grid) || request.exactBinCount)) {
        const double margin = low == 0 ? 0.5 : magnitude / 2;
        return evenEdges(std::max(low - margin, -DBL_MAX), std::min(high + margin, DBL_MAX), request.bins);
    }
    const auto bins = static_cast<double>(request.bins);
    double step = gridStep(grid, magnitude);
    // Edges between buckets spare a second pass, where there are enough buckets to fill the bins.
    const double bucket = gridStep(DType::BFloat16, magnitude);
    const auto hasBuckets = [](const Distribution* one) { return one->resolution == Resolution::Buckets; };
    if (std::ranges::any_of(all, hasBuckets) && gridPoints(low, high, bucket) >= 2 * bins) {
        step = std::max(step, bucket);
    }
    const double pointsPerBin = gridPoints(low, high, step) / bins;
    constexpr double tooFineToShow = 1000;
    if (pointsPerBin > tooFineToShow || magnitude / step > 0x1p52 || (request.exactBinCount && pointsPerBin < 2)) {
        return evenEdges(low, high, request.bins);
    }
    return gridEdges(low, high, step, request.bins, request.exactBinCount);
}

std::vector<Histogram> histogramsOver(Distributions all, const HistogramRequest& request, const Job& job)
{
    std::vector<Histogram> histograms(all.size(), {.logMagnitude = request.logMagnitude});
    const auto [low, high] = request.range ? *request.range : fullRange(all, request.logMagnitude, job);
    if (all.empty() || request.bins == 0 || !std::isfinite(low) || !std::isfinite(high) || low > high) {
        return histograms;
    }
    const std::vector<double> edges = request.logMagnitude
                                          ? ratioEdges(low, high, coarsestGrid(all, high), request.bins)
                                          : linearEdges(all, low, high, request);
    for (std::size_t i = 0; i < all.size(); ++i) {
        histograms[i].edges = edges;
        countInto(histograms[i], *all[i], job);
    }
    return histograms;
}

} // namespace

double Histogram::height(std::size_t bin) const
{
    const auto count = static_cast<double>(counts[bin]);
    if (!logMagnitude) {
        return count;
    }
    const double average = (std::log(edges.back()) - std::log(edges.front())) / static_cast<double>(counts.size());
    const double width = std::log(edges[bin + 1] / edges[bin]);
    return width > 0 ? count * average / width : count;
}

Histogram histogramOf(const Distribution& distribution, const HistogramRequest& request, const Job& job)
{
    return std::move(histogramsOver(std::array{&distribution}, request, job).front());
}

std::vector<Histogram> histogramsOf(std::span<const DistributionPtr> distributions, const HistogramRequest& request,
                                    const Job& job)
{
    std::vector<const Distribution*> all;
    std::ranges::transform(distributions, std::back_inserter(all), &DistributionPtr::get);
    return histogramsOver(all, request, job);
}

Sketch sketchOf(const Distribution& distribution, const Job& job)
{
    const Histogram histogram = histogramOf(distribution, {.bins = Sketch::bins, .exactBinCount = true}, job);
    return histogram.counts.empty() ? Sketch{}
                                    : sketchOf(histogram.edges.front(), histogram.edges.back(), histogram.counts);
}

} // namespace wscope
