#include "core/kernels/blocks/block_parts.h"

/// The K types: 256 values in groups of 16 or 32, whose scales are themselves quantized.
namespace wscope::blocks {
namespace {

using Levels = std::array<Byte, 256>;

void decodeQ2K(const Byte* block, float* out)
{
    const Levels levels = fieldsAt<256, 2, 32>(block + 16);
    const float scale = halfAt(block + 80);
    const float least = halfAt(block + 82);
    for (std::size_t g = 0; g < 16; ++g) {
        scaleAndShift<16>(&levels[16 * g], scale * static_cast<float>(block[g] & 15U),
                          -(least * static_cast<float>(block[g] >> 4U)), out + 16 * g);
    }
}

void decodeQ3K(const Byte* block, float* out)
{
    const Levels levels = joined<2>(fieldsAt<256, 2, 32>(block + 32), fieldsAt<256, 1, 32>(block));
    const auto scales = joined<4>(fieldsAt<16, 4, 8>(block + 96), fieldsAt<16, 2, 4>(block + 104));
    const float scale = halfAt(block + 108);
    for (std::size_t g = 0; g < 16; ++g) {
        scaleLevels<16>(&levels[16 * g], 4, scale * static_cast<float>(scales[g] - 32), out + 16 * g);
    }
}

/// Q4_K and Q5_K start with two factors, and then eight scales and eight minima of six bits in twelve bytes.
void applySixBitScales(const Byte* block, const Levels& levels, float* out)
{
    const float scale = halfAt(block);
    const float least = halfAt(block + 2);
    const Byte* packed = block + 4;
    for (std::size_t g = 0; g < 8; ++g) {
        const unsigned step = g < 4 ? packed[g] & 63U : (packed[g + 4] & 15U) | (packed[g - 4] >> 6U) << 4U;
        const unsigned minimum = g < 4 ? packed[g + 4] & 63U : (packed[g + 4] >> 4U) | (packed[g] >> 6U) << 4U;
        scaleAndShift<32>(&levels[32 * g], scale * static_cast<float>(step), -(least * static_cast<float>(minimum)),
                          out + 32 * g);
    }
}

void decodeQ4K(const Byte* block, float* out)
{
    applySixBitScales(block, fieldsAt<256, 4, 32>(block + 16), out);
}

void decodeQ5K(const Byte* block, float* out)
{
    applySixBitScales(block, joined<4>(fieldsAt<256, 4, 32>(block + 48), fieldsAt<256, 1, 32>(block + 16)), out);
}

void decodeQ6K(const Byte* block, float* out)
{
    const Levels levels = joined<4>(fieldsAt<256, 4, 64>(block), fieldsAt<256, 2, 32>(block + 128));
    const float scale = halfAt(block + 208);
    for (std::size_t g = 0; g < 16; ++g) {
        scaleLevels<16>(&levels[16 * g], 32, scale * static_cast<float>(wordAt<std::int8_t>(block + 192, g)),
                        out + 16 * g);
    }
}

} // namespace

BlockDecoder superBlockDecoderFor(DType dtype)
{
    // clang-format off
    switch (dtype) {
    case DType::Q2_K: return eachBlock<DType::Q2_K, decodeQ2K>;
    case DType::Q3_K: return eachBlock<DType::Q3_K, decodeQ3K>;
    case DType::Q4_K: return eachBlock<DType::Q4_K, decodeQ4K>;
    case DType::Q5_K: return eachBlock<DType::Q5_K, decodeQ5K>;
    case DType::Q6_K: return eachBlock<DType::Q6_K, decodeQ6K>;
    default: return nullptr;
    }
    // clang-format on
}

} // namespace wscope::blocks
