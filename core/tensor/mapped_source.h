#pragma once

#include "core/tensor/tensor_source.h"

#include <functional>

namespace wscope {

/// Rewrites `values` in place, given the matching elements of a second source, if there is one.
using ValueMap = std::function<void(std::span<double> values, std::span<const double> others)>;

/// Applies `map` to plain sources of one shape, and casts the result to `dtype`. Reading a result that does not
/// fit throws. Where `dtype` is that of `first`, an element that the map leaves equal keeps its bits.
SourcePtr mappedSource(DType dtype, const SourcePtr& first, SourcePtr second, ValueMap map);

} // namespace wscope
