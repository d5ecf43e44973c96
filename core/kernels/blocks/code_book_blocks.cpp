#include "core/kernels/blocks/block_parts.h"
#include "core/kernels/blocks/code_books.h"

/// The IQ1, IQ2 and IQ3 types: each code picks four or eight levels from a book.
namespace wscope::blocks {
namespace {

constexpr std::array<float, 4> twoBitLevels{8, 25, 43};
constexpr std::array<float, 8> iq3xxsLevels{4, 12, 20, 28, 36, 44, 52, 62};
constexpr std::array<float, 8> iq3sLevels{1, 3, 5, 7, 9, 11, 13, 15};

/// Seven signs are stored, and the eighth makes the number of minus signs even.
unsigned withParity(unsigned signs)
{
    signs &= 127U;
    return signs | (std::popcount(signs) & 1U) << 7U;
}

float withSign(float value, unsigned signs, unsigned position)
{
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) ^ (signs >> position & 1U) << 31U);
}

void eightOfTwoBits(unsigned entry, unsigned signs, float scale, float* out)
{
    for (unsigned i = 0; i < 8; ++i) {
        out[i] = withSign(scale * twoBitLevels[entry >> (2 * i) & 3U], signs, i);
    }
}

void eightOfThreeBits(unsigned first, unsigned second, const std::array<float, 8>& levels, unsigned signs, float scale,
                      float* out)
{
    const unsigned entries = first | second << 12U;
    for (unsigned i = 0; i < 8; ++i) {
        out[i] = withSign(scale * levels[entries >> (3 * i) & 7U], signs, i);
    }
}

void eightTernary(unsigned code, bool shiftDown, float scale, float* out)
{
    for (unsigned i = 0; i < 8; ++i) {
        const auto level = static_cast<float>(iq1Book[code] >> (2 * i) & 3U) - 1;
        out[i] = scale * (level + (shiftDown ? -0.125F : 0.125F));
    }
}

float halfStepScale(const Byte* block, unsigned step, float factor)
{
    return halfAt(block) * (0.5F + static_cast<float>(step)) * factor;
}

float oddStepScale(float scale, unsigned step)
{
    return scale * static_cast<float>(2 * step + 1);
}

// In each of these, g counts the groups of eight values.

void decodeIQ2XXS(const Byte* block, float* out)
{
    for (std::size_t g = 0; g < 32; ++g) {
        const Byte* codes = block + 2 + g / 4 * 8;
        const auto word = wordAt<std::uint32_t>(codes + 4);
        eightOfTwoBits(iq2xxsBook[codes[g % 4]], withParity(word >> (g % 4 * 7)),
                       halfStepScale(block, word >> 28U, 0.25F), out + 8 * g);
    }
}

void decodeIQ2XS(const Byte* block, float* out)
{
    const auto steps = fieldsAt<16, 4, 1>(block + 66);
    for (std::size_t g = 0; g < 32; ++g) {
        const auto word = wordAt<std::uint16_t>(block + 2, g);
        eightOfTwoBits(iq2xsBook[word & 511U], withParity(word >> 9U), halfStepScale(block, steps[g / 2], 0.25F),
                       out + 8 * g);
    }
}

void decodeIQ2S(const Byte* block, float* out)
{
    const auto high = fieldsAt<32, 2, 1>(block + 66);
    const auto steps = fieldsAt<16, 4, 1>(block + 74);
    for (std::size_t g = 0; g < 32; ++g) {
        eightOfTwoBits(iq2sBook[block[2 + g] | high[g] << 8U], block[34 + g], halfStepScale(block, steps[g / 2], 0.25F),
                       out + 8 * g);
    }
}

void decodeIQ3XXS(const Byte* block, float* out)
{
    for (std::size_t g = 0; g < 32; ++g) {
        const auto word = wordAt<std::uint32_t>(block + 66, g / 4);
        eightOfThreeBits(iq3xxsBook[block[2 + 2 * g]], iq3xxsBook[block[3 + 2 * g]], iq3xxsLevels,
                         withParity(word >> (g % 4 * 7)), halfStepScale(block, word >> 28U, 0.5F), out + 8 * g);
    }
}

void decodeIQ3S(const Byte* block, float* out)
{
    const auto high = fieldsAt<64, 1, 1>(block + 66);
    const auto steps = fieldsAt<8, 4, 1>(block + 106);
    const auto entry = [&](std::size_t i) { return iq3sBook[block[2 + i] | high[i] << 8U]; };
    for (std::size_t g = 0; g < 32; ++g) {
        eightOfThreeBits(entry(2 * g), entry(2 * g + 1), iq3sLevels, block[74 + g],
                         oddStepScale(halfAt(block), steps[g / 4]), out + 8 * g);
    }
}

void decodeIQ1S(const Byte* block, float* out)
{
    for (std::size_t g = 0; g < 32; ++g) {
        const unsigned word = wordAt<std::uint16_t>(block + 34, g / 4);
        eightTernary(block[2 + g] | (word >> (g % 4 * 3) & 7U) << 8U, word >= 0x8000,
                     oddStepScale(halfAt(block), word >> 12U & 7U), out + 8 * g);
    }
}

/// The block's scale is spread over the top nibbles of the four words of steps.
void decodeIQ1M(const Byte* block, float* out)
{
    const auto high = fieldsAt<32, 4, 1>(block + 32);
    const auto words = wordAt<std::array<std::uint16_t, 4>>(block + 48);
    const float scale =
        halfValue(words[0] >> 12U | (words[1] >> 12U) << 4U | (words[2] >> 12U) << 8U | (words[3] & 0xF000U));
    for (std::size_t g = 0; g < 32; ++g) {
        eightTernary(block[g] | (high[g] & 7U) << 8U, high[g] >= 8,
                     oddStepScale(scale, words[g / 8] >> (g / 2 % 4 * 3) & 7U), out + 8 * g);
    }
}

} // namespace

BlockDecoder codeBookDecoderFor(DType dtype)
{
    // clang-format off
    switch (dtype) {
    case DType::IQ1_S: return eachBlock<DType::IQ1_S, decodeIQ1S>;
    case DType::IQ1_M: return eachBlock<DType::IQ1_M, decodeIQ1M>;
    case DType::IQ2_XXS: return eachBlock<DType::IQ2_XXS, decodeIQ2XXS>;
    case DType::IQ2_XS: return eachBlock<DType::IQ2_XS, decodeIQ2XS>;
    case DType::IQ2_S: return eachBlock<DType::IQ2_S, decodeIQ2S>;
    case DType::IQ3_XXS: return eachBlock<DType::IQ3_XXS, decodeIQ3XXS>;
    case DType::IQ3_S: return eachBlock<DType::IQ3_S, decodeIQ3S>;
    default: return nullptr;
    }
    // clang-format on
}

} // namespace wscope::blocks
