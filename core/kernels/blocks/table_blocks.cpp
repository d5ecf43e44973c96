#include "core/kernels/blocks/block_parts.h"

#include <algorithm>
#include <cmath>

/// Codes of four or six bits that stand for unevenly spaced values: tiny floats, and the IQ4 types.
namespace wscope::blocks {
namespace {

constexpr std::array<float, 16> nonLinear{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr std::array<float, 16> float4{0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0F, -0.5, -1, -1.5, -2, -3, -4, -6};
/// ggml keeps these as integers, doubled and with no negative zero, and halves the scale.
constexpr std::array<float, 16> doubledFloat4{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// The magnitude of a float with no infinity and no NaN.
float tinyFloat(unsigned bits, int mantissaBits, int bias)
{
    const int exponent = static_cast<int>(bits >> mantissaBits);
    const unsigned mantissa = (bits & ((1U << mantissaBits) - 1)) | (exponent == 0 ? 0 : 1U << mantissaBits);
    return std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - bias - mantissaBits);
}

void decodeFloat4(const Byte* pair, float* out)
{
    out[0] = float4[*pair & 15U];
    out[1] = float4[*pair >> 4U];
}

/// Four values in three bytes, lowest bits first.
template <int MantissaBits, int Bias>
void decodeFloat6(const Byte* block, float* out)
{
    unsigned bits = block[0] | block[1] << 8U | block[2] << 16U;
    for (std::size_t i = 0; i < 4; ++i, bits >>= 6U) {
        const float magnitude = tinyFloat(bits & 31U, MantissaBits, Bias);
        out[i] = (bits & 32U) != 0 ? -magnitude : magnitude;
    }
}

void decodeMxfp4(const Byte* block, float* out)
{
    const std::uint32_t exponent = block[0];
    const auto halfScale = std::bit_cast<float>(exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23U);
    scaleCodes<32>(fieldsAt<32, 4, 16>(block + 1).data(), doubledFloat4, halfScale, out);
}

void decodeNvfp4(const Byte* block, float* out)
{
    const auto codes = fieldsAt<64, 4, 8>(block + 4);
    for (std::size_t g = 0; g < 4; ++g) {
        const float halfScale = block[g] == 0x7F ? 0 : tinyFloat(block[g] & 0x7FU, 3, 8);
        scaleCodes<16>(&codes[16 * g], doubledFloat4, halfScale, out + 16 * g);
    }
}

void decodeIQ4NL(const Byte* block, float* out)
{
    scaleCodes<32>(fieldsAt<32, 4, 16>(block + 2).data(), nonLinear, halfAt(block), out);
}

void decodeIQ4XS(const Byte* block, float* out)
{
    const auto codes = fieldsAt<256, 4, 16>(block + 8);
    const auto scales = joined<4>(fieldsAt<8, 4, 1>(block + 4), fieldsAt<8, 2, 1>(block + 2));
    for (std::size_t g = 0; g < 8; ++g) {
        scaleCodes<32>(&codes[32 * g], nonLinear, halfAt(block) * static_cast<float>(scales[g] - 32), out + 32 * g);
    }
}

} // namespace

BlockDecoder tableDecoderFor(DType dtype)
{
    // clang-format off
    switch (dtype) {
    case DType::Float4E2M1x2: return eachBlock<DType::Float4E2M1x2, decodeFloat4>;
    case DType::Float6E2M3: return eachBlock<DType::Float6E2M3, decodeFloat6<3, 1>>;
    case DType::Float6E3M2: return eachBlock<DType::Float6E3M2, decodeFloat6<2, 3>>;
    case DType::MXFP4: return eachBlock<DType::MXFP4, decodeMxfp4>;
    case DType::NVFP4: return eachBlock<DType::NVFP4, decodeNvfp4>;
    case DType::IQ4_NL: return eachBlock<DType::IQ4_NL, decodeIQ4NL>;
    case DType::IQ4_XS: return eachBlock<DType::IQ4_XS, decodeIQ4XS>;
    default: return nullptr;
    }
    // clang-format on
}

} // namespace wscope::blocks
