#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// The elements at `offset` + index · `strides` of the row-major elements of `base`, as PyTorch's as_strided gives
/// them. Reads are coalesced. The dtype must not be a block type, and the view must lie inside `base`.
SourcePtr viewSource(SourcePtr base, Shape shape, std::uint64_t offset, const Shape& strides);

/// A shortcut to the elements of a transposed or strided view in another dtype. Returns false, with `out` spoilt, if
/// `source` is no such view or a value may not fit.
bool castWhileGathering(const TensorSource& source, ElementRange range, DType dtype, std::byte* out);

/// One past the farthest element that a view touches, or 0 if it is empty. Nothing if that overflows.
std::optional<std::uint64_t> viewEnd(const Shape& shape, std::uint64_t offset, const Shape& strides);
/// True if the strides lay the elements out in row-major order with no gaps.
bool isContiguous(const Shape& shape, const Shape& strides);
Shape columnMajorStrides(const Shape& shape);

/// Reverses the bytes of each number, and of each half of a complex one.
SourcePtr byteSwappedSource(SourcePtr source);
/// Applies PyTorch's lazy `neg` and `conj` flags.
SourcePtr negatedSource(SourcePtr source, bool negate, bool conjugate);

} // namespace wscope
