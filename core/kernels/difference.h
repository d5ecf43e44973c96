#pragma once

#include "core/kernels/dtype.h"
#include "core/kernels/wide.h"

#include <cstddef>

namespace wscope {

struct Tolerance {
    double absolute = 0;
    double relative = 0; // of |left|

    bool isSet() const { return absolute > 0 || relative > 0; }
};

/// Sums over pairs of elements; adding two gives those of a group. NaN equals NaN, and -0 equals 0.
struct Difference {
    std::uint64_t count = 0;
    std::uint64_t changed = 0;
    std::uint64_t beyondTolerance = 0;
    std::uint64_t notFinite = 0; // changed pairs that hold a NaN or an infinity; the sums below leave them out
    double largestFinite = 0;
    Wide leftSquares;
    Wide rightSquares;
    Wide differenceSquares;
    Wide products;

    Difference& operator+=(const Difference& other);
    /// Infinite if a changed pair is not finite.
    double maxAbs() const;
    /// ‖right − left‖.
    double distance() const { return differenceSquares.root().value(); }
    /// ‖right − left‖ / ‖left‖: 0 if they are equal, and infinite if only the left is all zeros.
    double relativeL2() const;
    /// NaN if a side is all zeros.
    double cosine() const;
};

/// Both dtypes are plain.
Difference differenceOf(DType leftType, const std::byte* left, DType rightType, const std::byte* right,
                        std::size_t count, const Tolerance& tolerance = {});

/// Adds to `total` what differenceOf would give with no tolerance, for two runs of float32 or of bfloat16. It is
/// several times as quick, and its sums are right to about eight digits.
void addQuickDifference(Difference& total, DType dtype, const std::byte* left, const std::byte* right,
                        std::size_t count);

} // namespace wscope
