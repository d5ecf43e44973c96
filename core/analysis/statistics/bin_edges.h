#pragma once

#include "core/kernels/dtype.h"

#include <vector>

/// A narrow dtype holds values only on a grid. Bins that ignore it catch unequal numbers of its points, and
/// draw a comb that is not in the data.
namespace wscope {

/// The distance between neighbouring values of `dtype` at this magnitude.
double gridStep(DType dtype, double magnitude);
/// How many points of a grid of that step lie from `low` to `high`.
double gridPoints(double low, double high, double step);

/// From `low` to `high` exactly.
std::vector<double> evenEdges(double low, double high, std::size_t bins);
/// Bins of a whole number of steps that cover `low` to `high`: at most `bins` of them, or exactly that many.
std::vector<double> gridEdges(double low, double high, double step, std::size_t bins, bool exactBinCount);
/// At most `bins` bins that grow in ratio from `low`, above zero, to `high`, with each edge on the dtype's grid.
std::vector<double> ratioEdges(double low, double high, DType grid, std::size_t bins);

} // namespace wscope
