#pragma once

#include <cstddef>
#include <cstdint>

/// The inner loops of quantized weights. A *code* is one byte that stands for one weight.
namespace wscope::simd {

/// Gives two codes for each byte.
void unpackNibbles(const std::uint8_t* bytes, std::uint8_t* codes, std::size_t byteCount, bool highFirst);
/// The reverse, with the earlier code in the low nibble. Codes are below 16.
void packNibbles(const std::uint8_t* codes, std::uint8_t* bytes, std::size_t byteCount);
/// Takes the same bits out of each word.
void extractField(const std::uint32_t* words, std::uint8_t* codes, std::size_t count, unsigned shift, unsigned bits);

/// Each code as a number, less `zero`.
void widenCodes(const std::uint8_t* codes, float* values, std::size_t count, bool isSigned, float zero);
/// `levels` has 16 entries, and codes are below 16.
void lookUpNibbles(const std::uint8_t* codes, const float* levels, float* values, std::size_t count);

/// One entry for each group of a row. Zeros and offsets may be null.
struct GroupFactors {
    const float* scales = nullptr;
    const float* zeros = nullptr;
    const float* offsets = nullptr;
};

/// value = (value - zero) · scale + offset, in groups of `width`, of which the first has only `firstCount` left.
void scaleGroups(float* values, std::size_t count, std::size_t firstCount, std::size_t width, GroupFactors factors);
/// The same, where `groups` gives each value's group. It takes no offsets.
void scaleByIndex(float* values, std::size_t count, const std::int32_t* groups, GroupFactors factors);

/// The largest magnitude in each group of `width`; the last may be short. A NaN among the values gives NaN.
void groupPeaks(const float* values, std::size_t count, std::size_t width, float* peaks);
void divideGroups(float* values, std::size_t count, std::size_t width, const float* divisors);

/// These round to nearest, ties to even, and clamp. The values are finite.
/// The code is the low byte of the integer plus `zero`.
void roundToIntegers(const float* values, std::uint8_t* codes, std::size_t count, int lowest, int highest, int zero);
void roundToE2M1(const float* values, std::uint8_t* codes, std::size_t count);

} // namespace wscope::simd
