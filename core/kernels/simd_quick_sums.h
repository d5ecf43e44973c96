#pragma once

#include "core/kernels/simd.h"

namespace wscope::simd {

/// Sums with no shift, of float32 or bfloat16 values. Eight values meet in float32 before they are widened, so the
/// caller must see that their squares are in range and that the mean does not dwarf the spread.
/// `count` is a multiple of `quickSumsStep`.
ShiftedSums quickSums(const std::byte* values, std::size_t count, bool isBFloat16);
constexpr std::size_t quickSumsStep = 128;

/// The same for pairs, of which up to 32 meet in float32. `products` follows from the three sums of squares.
/// `count` is a multiple of `quickPairsStep`.
PairSums quickPairSums(const std::byte* left, const std::byte* right, std::size_t count, bool isBFloat16);
constexpr std::size_t quickPairsStep = 1024;

} // namespace wscope::simd
