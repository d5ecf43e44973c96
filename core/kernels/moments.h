#pragma once

#include "core/kernels/dtype.h"
#include "core/kernels/wide.h"

#include <cstddef>
#include <limits>

namespace wscope {

/// Counts, range and centred sums.
struct Moments {
    std::uint64_t finite = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::uint64_t negativeInf = 0;
    std::uint64_t zero = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    double mean = 0;
    Wide centredSquares;

    void add(double value, std::uint64_t times = 1);
    Moments& operator+=(const Moments& other);
    /// The L2 norm of the finite values.
    double norm() const;
};

/// `dtype` is plain, and `data` is aligned for it.
Moments momentsOf(DType dtype, const std::byte* data, std::size_t count);

} // namespace wscope
