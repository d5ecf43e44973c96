#pragma once

#include "core/kernels/blocks/blocks.h"

#include <array>
#include <bit>
#include <cstring>

/// What the block decoders are built from. Every loop has a fixed length and works on local arrays, so the compiler
/// turns it into SIMD. Products are formed in ggml's order, because regrouping them changes the sign of zeros.
namespace wscope::blocks {

using Byte = std::uint8_t;

template <typename T>
T wordAt(const Byte* bytes, std::size_t index = 0)
{
    T value;
    std::memcpy(&value, bytes + index * sizeof value, sizeof value);
    return value;
}

inline float halfValue(std::uint16_t bits)
{
    const std::uint32_t shifted = (bits & 0x7FFFU) << 13U;
    // A normal number only needs its exponent moved to the bias of float32.
    const float magnitude = (bits & 0x7C00U) == 0x7C00U ? std::bit_cast<float>(shifted | 0x7F800000U)
                            : (bits & 0x7C00U) == 0     ? static_cast<float>(bits & 0x3FFU) * 0x1p-24F
                                                        : std::bit_cast<float>(shifted + (112U << 23U));
    return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

inline float halfAt(const Byte* bytes)
{
    return halfValue(wordAt<std::uint16_t>(bytes));
}

/// Unpacks `Count` fields of `Bits` bits. Each run of `Run` bytes gives its lowest fields first, then the next.
template <std::size_t Count, unsigned Bits, std::size_t Run>
std::array<Byte, Count> fieldsAt(const Byte* bytes)
{
    constexpr unsigned perByte = 8 / Bits;
    std::array<Byte, Count> fields;
    for (std::size_t run = 0; run < Count / perByte / Run; ++run) {
        const auto packed = wordAt<std::array<Byte, Run>>(bytes, run);
#pragma GCC unroll 8
        for (unsigned field = 0; field < perByte; ++field) {
            for (std::size_t i = 0; i < Run; ++i) {
                fields[(run * perByte + field) * Run + i] = (packed[i] >> (field * Bits)) & ((1U << Bits) - 1);
            }
        }
    }
    return fields;
}

/// Puts `high` above the lowest `Shift` bits of `low`.
template <unsigned Shift, std::size_t Count>
std::array<Byte, Count> joined(std::array<Byte, Count> low, const std::array<Byte, Count>& high)
{
    for (std::size_t i = 0; i < Count; ++i) {
        low[i] = static_cast<Byte>(low[i] | (high[i] << Shift));
    }
    return low;
}

/// scale · (level − zero)
template <std::size_t Count, typename Level>
void scaleLevels(const Level* __restrict levels, int zero, float scale, float* __restrict out)
{
    for (std::size_t i = 0; i < Count; ++i) {
        out[i] = scale * static_cast<float>(levels[i] - zero);
    }
}

/// scale · level + shift
template <std::size_t Count>
void scaleAndShift(const Byte* __restrict levels, float scale, float shift, float* __restrict out)
{
    for (std::size_t i = 0; i < Count; ++i) {
        out[i] = scale * static_cast<float>(levels[i]) + shift;
    }
}

/// scale · table[code]
template <std::size_t Count>
void scaleCodes(const Byte* codes, const std::array<float, 16>& table, float scale, float* out)
{
    for (std::size_t i = 0; i < Count; ++i) {
        out[i] = scale * table[codes[i]];
    }
}

/// Makes a BlockDecoder of a function that decodes one block.
template <DType Type, void (*DecodeOne)(const Byte*, float*)>
void eachBlock(const std::byte* in, float* out, std::size_t blocks)
{
    const std::size_t bytes = itemSize(Type);
    const std::size_t values = valuesPerBlock(Type);
    for (std::size_t i = 0; i < blocks; ++i) {
        DecodeOne(reinterpret_cast<const Byte*>(in) + i * bytes, out + i * values);
    }
}

/// Each family gives null for the dtypes of the others.
BlockDecoder linearDecoderFor(DType dtype);
BlockDecoder superBlockDecoderFor(DType dtype);
BlockDecoder tableDecoderFor(DType dtype);
BlockDecoder codeBookDecoderFor(DType dtype);

} // namespace wscope::blocks
