#pragma once

#include "core/kernels/moments.h"

#include <array>
#include <cstdint>
#include <limits>

namespace wscope {

/// The outline of a histogram in a few bytes, for a table row or a timeline. It holds no exact counts, and may be
/// of a sample.
struct Sketch {
    static constexpr std::size_t bins = 48;
    double low = 0;
    double high = 0;
    std::array<std::uint8_t, bins> levels{}; // 255 * sqrt(count / largest count); at least 1 unless empty

    /// From 0 to 1, in proportion to the count.
    double height(std::size_t bin) const { return levels[bin] * levels[bin] / (255.0 * 255.0); }
};

/// The rows, or the columns, that hold nothing but zeros, and the longest unbroken run of them.
struct ZeroLines {
    std::uint32_t count = 0;
    std::uint32_t runStart = 0;
    std::uint32_t runLength = 0;
};

struct OddSlices {
    std::uint16_t count = 0;
    std::uint16_t first = 0;
};

/// What the audit needs to know of the rows of a floating-point tensor of two or more axes. A *slice* is what lies
/// under one index of the first of three axes, such as one expert of a stack.
struct RowFigures {
    /// A slice is faint or loud if its largest magnitude is this many times from the median slice's.
    static constexpr float sliceRatio = 100;

    /// A hash of the extremes, of each row's and column's largest magnitude, and of samples. Zero if there is none.
    std::uint64_t fingerprint = 0;
    float typicalPeak = 0; // the median of the rows' largest magnitudes, which one outlier cannot move
    float faintestPeak = 0;
    ZeroLines zeroRows;
    ZeroLines zeroColumns;
    OddSlices faintSlices;
    OddSlices loudSlices;
    OddSlices repeatedSlices;
    std::uint16_t originalSlice = 0; // of the first repeated one
};

/// The figures of a tensor's values, or of several. min to l2 cover the finite values, and are NaN without any.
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
    RowFigures rows;

    std::uint64_t finite() const { return count - nan - inf; }
    double largestMagnitude() const;
    double rms() const;
    double zeroShare() const;
};

Stats statsOf(const Moments& moments);
/// The figures of both together, for a group. The result has no sketch and no row figures.
Stats combined(const Stats& a, const Stats& b);

} // namespace wscope
