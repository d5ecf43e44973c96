#pragma once

#include "core/tensor/tensor_source.h"

/// The float32 numbers that quantized elements stand for.
namespace wscope {

/// How PyTorch's qint dtypes give values: (stored − zero) · scale.
struct AffineScheme {
    double scale = 1;
    std::int64_t zero = 0;
    // Instead of those, one of each for every index along `axis`:
    SourcePtr scales;
    SourcePtr zeros;
    std::size_t axis = 0;
};

SourcePtr affineSource(const SourcePtr& stored, AffineScheme scheme);
/// Nothing unless `values` came from affineSource.
std::optional<AffineScheme> affineSchemeOf(const TensorSource& values);

/// Multiplies each block of `stored` by one element of `scales`. `blockSizes` has an entry for each axis of `stored`,
/// and `scales` holds the blocks' factors in row-major order; blocks at the far edges may be short.
SourcePtr blockScaledSource(const SourcePtr& stored, SourcePtr scales, Shape blockSizes);

} // namespace wscope
