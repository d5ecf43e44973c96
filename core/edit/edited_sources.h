#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// The bytes of one element.
using Element = std::vector<std::byte>;

/// `source` with every element of a box, which lies inside it, replaced.
SourcePtr patchedSource(const SourcePtr& source, Shape start, Shape sizes, Element element);
/// The elements in which `after` can differ from `before`. That is all of them, unless it is `before` with one patch.
ElementRange rangeThatMayDiffer(const SourcePtr& before, const SourcePtr& after);
/// The same elements, but an overflow in reading them is reported under this key.
SourcePtr namingOverflows(const SourcePtr& source, std::string key);
/// `source` with one axis lengthened to `size`.
SourcePtr paddedSource(const SourcePtr& source, std::size_t axis, std::uint64_t size, Element element);
/// The same elements under a new identity, which no other key shares.
SourcePtr untiedSource(const SourcePtr& source);
/// `factor` times the product of two float32 matrices, in float32, as the elements of `shape`.
SourcePtr productSource(Shape shape, SourcePtr left, SourcePtr right, float factor);

/// Refuses a number that the plain dtype cannot hold. Floats round; integers must be whole.
Element elementOf(DType dtype, std::string_view number);

} // namespace wscope
