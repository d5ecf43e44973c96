#pragma once

#include "core/kernels/dtype.h"

#include <cstddef>

/// Conversions between plain dtypes, giving PyTorch's bits. Buffers need no alignment and must not overlap.
namespace wscope {

/// What becomes of a value that does not fit the target.
enum class OnOverflow {
    Allow, // what PyTorch gives: infinity; the largest value in float8_e4m3fn; NaN in the fnuz types
    Clamp, // the largest finite value of that sign
};

/// Returns how many values did not fit: finite ones that round past the target's range, and infinities where
/// the target has none. Floats truncate to integers, and values out of an integer's range are always clamped.
std::uint64_t cast(DType from, const std::byte* in, DType to, std::byte* out, std::size_t count,
                   OnOverflow onOverflow = OnOverflow::Allow);

void toFloats(DType from, const std::byte* in, float* out, std::size_t count);
void toDoubles(DType from, const std::byte* in, double* out, std::size_t count);

/// The range of a plain dtype. For an integer, the two smallest magnitudes are 1.
struct NumericRange {
    double lowest;
    double largest;
    double smallestNormal;
    double smallest; // above zero
    double epsilon;  // the gap between 1 and the next value
    bool hasInfinity;
};

NumericRange rangeOf(DType dtype);
/// True if `to` holds every value of `from` exactly.
bool holdsExactly(DType to, DType from);

} // namespace wscope
