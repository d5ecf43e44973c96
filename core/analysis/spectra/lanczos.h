#pragma once

#include "core/analysis/spectra/streamed_matrix.h"

namespace wscope::spectra {

/// The largest eigenvalues of AᵀA, which are the squares of A's singular values.
struct Leading {
    std::vector<double> squares;
    Dense<float> vectors; // a column for each; it may be empty unless they were asked for
};

/// The memory that leadingByLanczos takes at most.
std::uint64_t lanczosBytes(std::size_t columns, std::size_t count);

/// Block Lanczos, with one pass over the matrix for each block. Both of its sides are far longer than `count`.
Leading leadingByLanczos(const StreamedMatrix& matrix, std::size_t count, bool withVectors, const Job& job);

} // namespace wscope::spectra
