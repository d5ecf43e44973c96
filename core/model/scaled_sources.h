#pragma once

#include "core/model/tensor_source.h"

/// The float32 numbers that quantized elements stand for.
namespace wscope {

/// (stored − zero) · scale, for PyTorch's qint dtypes.
SourcePtr affineSource(const SourcePtr& stored, double scale, double zero);
/// The same with a scale and a zero for each index along `axis`.
SourcePtr channelAffineSource(const SourcePtr& stored, SourcePtr scales, SourcePtr zeros, std::size_t axis);

/// Multiplies each block of `stored` by one element of `scales`. `blockSizes` has an entry for each axis of `stored`,
/// and `scales` holds the blocks' factors in row-major order; blocks at the far edges may be short.
SourcePtr blockScaledSource(const SourcePtr& stored, SourcePtr scales, Shape blockSizes);

} // namespace wscope
