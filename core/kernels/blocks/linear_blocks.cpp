#include "core/kernels/blocks/block_parts.h"

/// Blocks with one scale, and evenly spaced levels.
namespace wscope::blocks {
namespace {

void decodeQ1(const Byte* block, float* out)
{
    const float scale = halfAt(block);
    const auto bits = fieldsAt<128, 1, 1>(block + 2);
    for (std::size_t i = 0; i < bits.size(); ++i) {
        out[i] = bits[i] != 0 ? scale : -scale;
    }
}

void decodeQ2(const Byte* block, float* out)
{
    scaleLevels<64>(fieldsAt<64, 2, 1>(block + 2).data(), 1, halfAt(block), out);
}

void decodeQ4(const Byte* block, float* out)
{
    scaleLevels<32>(fieldsAt<32, 4, 16>(block + 2).data(), 8, halfAt(block), out);
}

void decodeQ4Shifted(const Byte* block, float* out)
{
    scaleAndShift<32>(fieldsAt<32, 4, 16>(block + 4).data(), halfAt(block), halfAt(block + 2), out);
}

/// Four bytes of fifth bits, and then the nibbles.
std::array<Byte, 32> fiveBitLevels(const Byte* bytes)
{
    return joined<4>(fieldsAt<32, 4, 16>(bytes + 4), fieldsAt<32, 1, 1>(bytes));
}

void decodeQ5(const Byte* block, float* out)
{
    scaleLevels<32>(fiveBitLevels(block + 2).data(), 16, halfAt(block), out);
}

void decodeQ5Shifted(const Byte* block, float* out)
{
    scaleAndShift<32>(fiveBitLevels(block + 4).data(), halfAt(block), halfAt(block + 2), out);
}

/// Q8_1 keeps the sum of its levels between the scale and the levels.
template <std::size_t LevelsAt>
void decodeQ8(const Byte* block, float* out)
{
    scaleLevels<32>(reinterpret_cast<const std::int8_t*>(block + LevelsAt), 0, halfAt(block), out);
}

void decodeQ8K(const Byte* block, float* out)
{
    scaleLevels<256>(reinterpret_cast<const std::int8_t*>(block + 4), 0, wordAt<float>(block), out);
}

/// A byte is a fraction in base 3, so multiplying by 3 brings its next digit to the top.
template <std::size_t Run, unsigned Digits>
void ternaryDigits(const Byte* bytes, Byte* digits)
{
    auto fractions = wordAt<std::array<Byte, Run>>(bytes);
    for (unsigned digit = 0; digit < Digits; ++digit) {
        for (std::size_t i = 0; i < Run; ++i) {
            digits[digit * Run + i] = static_cast<Byte>((fractions[i] * 3U) >> 8U);
            fractions[i] = static_cast<Byte>(fractions[i] * 3U);
        }
    }
}

void decodeTQ1(const Byte* block, float* out)
{
    std::array<Byte, 256> digits{};
    ternaryDigits<32, 5>(block, digits.data());
    ternaryDigits<16, 5>(block + 32, &digits[160]);
    ternaryDigits<4, 4>(block + 48, &digits[240]);
    scaleLevels<256>(digits.data(), 1, halfAt(block + 52), out);
}

void decodeTQ2(const Byte* block, float* out)
{
    scaleLevels<256>(fieldsAt<256, 2, 32>(block).data(), 1, halfAt(block + 64), out);
}

} // namespace

BlockDecoder linearDecoderFor(DType dtype)
{
    // clang-format off
    switch (dtype) {
    case DType::Q1_0: return eachBlock<DType::Q1_0, decodeQ1>;
    case DType::Q2_0: return eachBlock<DType::Q2_0, decodeQ2>;
    case DType::Q4_0: return eachBlock<DType::Q4_0, decodeQ4>;
    case DType::Q4_1: return eachBlock<DType::Q4_1, decodeQ4Shifted>;
    case DType::Q5_0: return eachBlock<DType::Q5_0, decodeQ5>;
    case DType::Q5_1: return eachBlock<DType::Q5_1, decodeQ5Shifted>;
    case DType::Q8_0: return eachBlock<DType::Q8_0, decodeQ8<2>>;
    case DType::Q8_1: return eachBlock<DType::Q8_1, decodeQ8<4>>;
    case DType::Q8_K: return eachBlock<DType::Q8_K, decodeQ8K>;
    case DType::TQ1_0: return eachBlock<DType::TQ1_0, decodeTQ1>;
    case DType::TQ2_0: return eachBlock<DType::TQ2_0, decodeTQ2>;
    default: return nullptr;
    }
    // clang-format on
}

} // namespace wscope::blocks
