#pragma once

#include "core/kernels/dtype.h"

#include <cstddef>
#include <limits>

namespace wscope {

/// Counts, range and centred sums. The wide type keeps squares of the largest and smallest doubles in range.
struct Moments {
    std::uint64_t finite = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::uint64_t negativeInf = 0;
    std::uint64_t zero = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    long double mean = 0;
    long double centredSquares = 0;

    void add(double value, std::uint64_t times = 1);
    Moments& operator+=(const Moments& other);
};

/// `dtype` is plain, and `data` is aligned for it.
Moments momentsOf(DType dtype, const std::byte* data, std::size_t count);

} // namespace wscope
