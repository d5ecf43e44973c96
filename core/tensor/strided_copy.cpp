#include "core/tensor/strided_copy.h"

#include <algorithm>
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

/// Fills whole cache lines of the output from a few input rows at a time, so that neither side thrashes the cache.
template <std::size_t Bytes>
void copyTransposed(CopyAxis alongInput, CopyAxis alongOutput, const std::byte* in, std::byte* out)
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
    const auto copy = itemBytes == 1   ? copyBox<1>
                      : itemBytes == 2 ? copyBox<2>
                      : itemBytes == 4 ? copyBox<4>
                      : itemBytes == 8 ? copyBox<8>
                                       : copyBox<16>;
    copy(ordered, transposed, in, out);
}

} // namespace wscope
