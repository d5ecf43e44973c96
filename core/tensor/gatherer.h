#pragma once

#include "core/tensor/strided_copy.h"
#include "core/tensor/tensor_source.h"

namespace wscope {

/// How many stored elements lie from a box's first to its last.
std::uint64_t inputSpan(std::span<const CopyAxis> axes);

/// Reads boxes of strided elements with few reads, and through a small buffer.
class Gatherer {
public:
    /// Elements are cast to `dtype` while they are in the cache, before they are rearranged.
    Gatherer(const TensorSource& base, DType dtype) : m_base(base), m_dtype(dtype), m_item(itemSize(base.dtype())) {}

    /// `axes` come in order of falling input stride.
    void gather(std::vector<CopyAxis> axes, std::uint64_t offset, std::byte* out);

    DType dtype() const { return m_dtype; }
    /// Whether a value did not fit. It may have lain in a gap between the elements.
    bool hasOverflowed() const { return m_hasOverflowed; }

private:
    bool hasWideGap(std::span<const CopyAxis> axes) const;
    bool suitsOneRead(std::span<const CopyAxis> axes) const;
    void gatherSlabs(std::vector<CopyAxis> axes, std::uint64_t offset, std::byte* out);
    /// Reads `along.size` runs like `first` in the dtype that is asked for.
    void readSlabs(ElementRange first, CopyAxis along, std::byte* out);
    void readStored(ElementRange first, CopyAxis along, std::byte* out) const;

    const TensorSource& m_base;
    DType m_dtype;
    std::size_t m_item; // as stored
    bool m_hasOverflowed = false;
};

} // namespace wscope
