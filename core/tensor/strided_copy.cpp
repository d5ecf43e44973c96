#include "core/tensor/strided_copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

namespace wscope {
namespace {

template <std::size_t Bytes>
void copyRun(CopyAxis axis, const std::byte* in, std::byte* out)
{
    if (axis.inStride == 1 && axis.outStride == 1) {
        std::memcpy(out, in, axis.size * Bytes);
        return;
    }
    for (std::uint64_t i = 0; i < axis.size; ++i) {
        std::memcpy(out + i * axis.outStride * Bytes, in + i * axis.inStride * Bytes, Bytes);
    }
}

/// Sixteen bytes, which every processor shuffles in one instruction.
template <std::size_t Bytes>
struct Items;

template <>
struct Items<4> {
    using Vector = std::uint32_t __attribute__((vector_size(16)));
    static Vector lows(Vector a, Vector b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); }
    static Vector highs(Vector a, Vector b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); }
};

template <>
struct Items<2> {
    using Vector = std::uint16_t __attribute__((vector_size(16)));
    static Vector lows(Vector a, Vector b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11); }
    static Vector highs(Vector a, Vector b) { return __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15); }
};

/// Transposes a square of one vector a side. Interleaving its two halves, once for each bit of an index, does that.
template <std::size_t Bytes>
[[gnu::always_inline]] inline void turnSquare(const std::byte* in, std::uint64_t inPitch, std::byte* out,
                                              std::uint64_t outPitch)
{
    constexpr std::size_t side = 16 / Bytes;
    std::array<typename Items<Bytes>::Vector, side> rows;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side; ++i) {
        std::memcpy(&rows[i], in + i * inPitch, 16);
    }
#pragma GCC unroll 3
    for (std::size_t bit = 1; bit < side; bit *= 2) {
        const auto before = rows;
#pragma GCC unroll 4
        for (std::size_t i = 0; i < side / 2; ++i) {
            rows[2 * i] = Items<Bytes>::lows(before[i], before[i + side / 2]);
            rows[2 * i + 1] = Items<Bytes>::highs(before[i], before[i + side / 2]);
        }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side; ++i) {
        std::memcpy(out + i * outPitch, &rows[i], 16);
    }
}

/// `rows` and `columns` are the output's, and multiples of a square's side. The pitches are in bytes.
template <std::size_t Bytes>
void turnSquares(std::uint64_t rows, std::uint64_t columns, const std::byte* in, std::uint64_t inPitch, std::byte* out,
                 std::uint64_t outPitch)
{
    constexpr std::uint64_t side = 16 / Bytes;
    for (std::uint64_t row = 0; row < rows; row += side) {
        for (std::uint64_t column = 0; column < columns; column += side) {
            std::byte* to = out + row * outPitch + column * Bytes;
            // The next rows are too far on for the processor to foresee.
            if (row + 2 * side <= rows) {
                const std::uint64_t quarter = column / side % 4;
                for (std::uint64_t i = quarter; i < side; i += 4) {
                    __builtin_prefetch(to + (side + i) * outPitch, 1);
                }
            }
            turnSquare<Bytes>(in + column * inPitch + row * Bytes, inPitch, to, outPitch);
        }
    }
}

/// Fills whole cache lines of the output from a few input rows at a time, so that neither side thrashes the cache.
template <std::size_t Bytes>
void copyByItems(CopyAxis alongInput, CopyAxis alongOutput, const std::byte* in, std::byte* out)
{
    constexpr std::uint64_t tile = 64;
    for (std::uint64_t first = 0; first < alongOutput.size; first += tile) {
        const std::uint64_t count = std::min(tile, alongOutput.size - first);
        for (std::uint64_t i = 0; i < alongInput.size; ++i) {
            const std::byte* from = in + (first * alongOutput.inStride + i * alongInput.inStride) * Bytes;
            std::byte* to = out + (first * alongOutput.outStride + i * alongInput.outStride) * Bytes;
#pragma GCC unroll 8
            for (std::uint64_t j = 0; j < count; ++j) {
                std::memcpy(to + j * alongOutput.outStride * Bytes, from + j * alongOutput.inStride * Bytes, Bytes);
            }
        }
    }
}

template <std::size_t Bytes>
void copyTransposed(CopyAxis alongInput, CopyAxis alongOutput, const std::byte* in, std::byte* out)
{
    if constexpr (Bytes == 2 || Bytes == 4) {
        if (alongInput.inStride == 1 && alongOutput.outStride == 1) {
            const std::uint64_t rows = alongInput.size - alongInput.size % (16 / Bytes);
            const std::uint64_t columns = alongOutput.size - alongOutput.size % (16 / Bytes);
            const std::uint64_t inPitch = alongOutput.inStride * Bytes;
            const std::uint64_t outPitch = alongInput.outStride * Bytes;
            turnSquares<Bytes>(rows, columns, in, inPitch, out, outPitch);
            if (columns < alongOutput.size) {
                copyByItems<Bytes>({rows, 1, alongInput.outStride},
                                   {alongOutput.size - columns, alongOutput.inStride, 1}, in + columns * inPitch,
                                   out + columns * Bytes);
            }
            if (rows < alongInput.size) {
                copyByItems<Bytes>({alongInput.size - rows, 1, alongInput.outStride}, alongOutput, in + rows * Bytes,
                                   out + rows * outPitch);
            }
            return;
        }
    }
    copyByItems<Bytes>(alongInput, alongOutput, in, out);
}

template <std::size_t Bytes>
void copyBox(std::span<const CopyAxis> axes, bool transposed, const std::byte* in, std::byte* out)
{
    if (axes.size() <= 1) {
        copyRun<Bytes>(axes.empty() ? CopyAxis{1, 1, 1} : axes[0], in, out);
    } else if (axes.size() == 2 && transposed) {
        copyTransposed<Bytes>(axes[0], axes[1], in, out);
    } else {
        for (std::uint64_t i = 0; i < axes[0].size; ++i) {
            copyBox<Bytes>(axes.subspan(1), transposed, in + i * axes[0].inStride * Bytes,
                           out + i * axes[0].outStride * Bytes);
        }
    }
}

} // namespace

void copyStrided(std::span<const CopyAxis> axes, std::size_t itemBytes, const std::byte* in, std::byte* out)
{
    // The axis that runs along the output goes last, after the one that runs along the input.
    std::vector<CopyAxis> ordered(axes.begin(), axes.end());
    const auto alongOutput = std::ranges::min_element(ordered, {}, &CopyAxis::outStride);
    const bool transposed = !ordered.empty() && alongOutput + 1 != ordered.end();
    if (transposed) {
        std::rotate(alongOutput, alongOutput + 1, ordered.end());
    }
    constexpr std::array copies{copyBox<1>, copyBox<2>, copyBox<4>, copyBox<8>, copyBox<16>};
    const auto copy = copies.at(std::countr_zero(itemBytes));
    copy(ordered, transposed, in, out);
}

} // namespace wscope
