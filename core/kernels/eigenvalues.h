#pragma once

#include <cstddef>
#include <vector>

namespace wscope {

struct Eigensystem {
    std::vector<double> values;  // the largest first
    std::vector<double> vectors; // row by row, with a column for each value; empty unless they were asked for
};

/// Of the symmetric matrix whose lower triangle lies in `size` rows that are `rowStep` apart. The values are finite.
Eigensystem eigensystemOf(const double* matrix, std::size_t size, std::size_t rowStep, bool withVectors);

} // namespace wscope
