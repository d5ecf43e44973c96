#pragma once

#include "core/kernels/moments.h"

#include <array>
#include <cstdint>
#include <limits>

namespace wscope {

/// The outline of a histogram in a few bytes, for a table row or a timeline. It holds no exact counts.
struct Sketch {
    static constexpr std::size_t bins = 48;
    double low = 0;
    double high = 0;
    std::array<std::uint8_t, bins> levels{}; // 255 * sqrt(count / largest count); at least 1 unless empty

    /// From 0 to 1, in proportion to the count.
    double height(std::size_t bin) const { return levels[bin] * levels[bin] / (255.0 * 255.0); }
};

/// Exact figures of a tensor's values, or of several. min to l2 cover the finite values, and are NaN without any.
struct Stats {
    static constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

    std::uint64_t count = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::uint64_t negativeInf = 0; // of `inf`
    std::uint64_t zero = 0;
    double min = undefined;
    double max = undefined;
    double mean = undefined;
    double std = undefined;
    double l2 = undefined;
    /// For float32 values, a 16-bit dtype that holds them all; otherwise their own dtype.
    DType narrowest = DType::Unknown;
    Sketch sketch;

    std::uint64_t finite() const { return count - nan - inf; }
    double largestMagnitude() const;
    double rms() const;
    double zeroShare() const;
};

Stats statsOf(const Moments& moments);
/// The figures of both together, for a group. The result has no sketch.
Stats combined(const Stats& a, const Stats& b);

} // namespace wscope
