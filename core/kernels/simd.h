#pragma once

#include <cstddef>
#include <cstdint>

/// The inner loops, compiled for each instruction set and chosen at run time. Buffers need no alignment.
namespace wscope::simd {

/// A binary floating-point format narrower than float32.
struct Minifloat {
    unsigned bits;
    unsigned mantissaBits;
    int bias;
    std::uint32_t largest;  // the code of the largest finite magnitude
    std::uint32_t nan;      // the code that a NaN becomes
    std::uint32_t overflow; // the magnitude's code for what does not fit
    bool hasInfinity;
    bool hasNegativeZero;
};

/// Rounds to nearest, ties to even, and returns how many values did not fit.
std::uint64_t narrowFloats(const std::byte* floats, std::byte* out, std::size_t count, const Minifloat& format,
                           bool clamp);
void widenBFloat16(const std::byte* in, std::byte* floats, std::size_t count);
void widenFloat16(const std::byte* in, std::byte* floats, std::size_t count);

/// Sums of (x - shift). A NaN or an infinity among the values leaves `squares` not finite, and the rest void.
struct ShiftedSums {
    double sum = 0;
    double squares = 0;
    double min = 0;
    double max = 0;
    std::uint64_t zeros = 0;
};

/// `count` is above zero, and the shift is the first value.
ShiftedSums shiftedSums(const float* values, std::size_t count);
ShiftedSums shiftedSums(const double* values, std::size_t count);

/// The bfloat16 pattern of each finite value rounded toward zero, less one for a negative value that is exact, so
/// that every bucket includes its lower edge and excludes its upper one. -0 counts as 0.
void bucketsOf(const float* values, std::uint16_t* buckets, std::size_t count);

/// A NaN or an infinity among the values leaves a sum of squares not finite, and the rest void.
struct PairSums {
    double leftSquares = 0;
    double rightSquares = 0;
    double differenceSquares = 0;
    double products = 0;
    double largest = 0;
    std::uint64_t changed = 0;
    std::uint64_t beyondTolerance = 0;
};

PairSums pairSums(const float* left, const float* right, std::size_t count, double absolute, double relative);
PairSums pairSums(const double* left, const double* right, std::size_t count, double absolute, double relative);

} // namespace wscope::simd
