#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// DoRA's weight, in float32: each slice of `direction` along `axis`, rescaled to the L2 norm that `magnitudes`
/// gives it. `magnitudes` has one element for each slice.
SourcePtr withMagnitudes(const SourcePtr& direction, SourcePtr magnitudes, std::size_t axis);

} // namespace wscope
