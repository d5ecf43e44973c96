#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace wscope {

/// One dimension of a copy, in elements.
struct CopyAxis {
    std::uint64_t size;
    std::uint64_t inStride;
    std::uint64_t outStride;
};

/// Copies a box between two strided layouts. `axes` come in order of falling input stride. Items have 1, 2, 4, 8 or
/// 16 bytes, and need no alignment.
void copyStrided(std::span<const CopyAxis> axes, std::size_t itemBytes, const std::byte* in, std::byte* out);

} // namespace wscope
