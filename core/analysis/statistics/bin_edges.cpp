#include "core/analysis/statistics/bin_edges.h"

#include "core/kernels/cast.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace wscope {

double gridStep(DType dtype, double magnitude)
{
    const NumericRange range = rangeOf(dtype);
    if (!isFloat(dtype) || magnitude < range.smallestNormal) {
        return range.smallest;
    }
    return std::ldexp(range.epsilon, std::ilogb(magnitude));
}

double gridPoints(double low, double high, double step)
{
    return std::floor(high / step) - std::floor(low / step) + 1;
}

std::vector<double> evenEdges(double low, double high, std::size_t bins)
{
    // Halves, since the whole range may be more than a double holds.
    const double halfWidth = (high / 2 - low / 2) / static_cast<double>(bins);
    std::vector<double> edges(bins + 1, high);
    for (std::size_t i = 0; i < bins; ++i) {
        const double half = halfWidth * static_cast<double>(i);
        edges[i] = std::min(high, std::isfinite(2 * half) ? low + 2 * half : low + half + half);
    }
    return edges;
}

std::vector<double> gridEdges(double low, double high, double step, std::size_t bins, bool exactBinCount)
{
    const double points = gridPoints(low, high, step);
    const double perBin = std::ceil(points / static_cast<double>(bins));
    const auto needed = static_cast<std::size_t>(std::ceil(points / perBin));
    double first = std::floor(low / step);
    if (exactBinCount && low < 0) {
        const std::size_t spareOnEachSide = (bins - needed) / 2;
        first -= static_cast<double>(spareOnEachSide) * perBin;
    }
    std::vector<double> edges((exactBinCount ? bins : needed) + 1);
    for (std::size_t i = 0; i < edges.size(); ++i) {
        edges[i] = std::clamp((first + static_cast<double>(i) * perBin) * step, -DBL_MAX, DBL_MAX);
    }
    return edges;
}

std::vector<double> ratioEdges(double low, double high, DType grid, std::size_t bins)
{
    const auto onGrid = [&](double value) { return std::floor(value / gridStep(grid, value)) * gridStep(grid, value); };
    low = std::max(low, rangeOf(grid).smallest);
    high = std::clamp(high, low, DBL_MAX);
    std::vector<double> edges{onGrid(low)};
    const double octaves = std::log2(high) - std::log2(low);
    for (std::size_t i = 1; i < bins; ++i) {
        const double edge =
            onGrid(std::exp2(std::log2(low) + octaves * static_cast<double>(i) / static_cast<double>(bins)));
        if (edge > edges.back() && edge <= high) {
            edges.push_back(edge);
        }
    }
    // A lone magnitude gets a bin wide enough to see.
    edges.push_back(std::min(DBL_MAX, onGrid(high) + std::max(gridStep(grid, high), low == high ? high / 8 : 0)));
    return edges;
}

} // namespace wscope
