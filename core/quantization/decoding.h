#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope::quantization {

/// Every scheme comes down to this: value = (level of the code − zero) · scale + offset, with a zero, a scale and an
/// offset for each block. A scheme only says where each of them is found.
struct Decoding {
    SourcePtr codes;  // one byte each: uint8, int8 or fp8
    SourcePtr levels; // a table of 16 or 256 for uint8 codes; null if a code is its own number
    Shape block;      // its size along each axis of the codes; blocks at the far edges may be short
    /// Plain sources with one element for each block, in row-major order. Only the scales must be there.
    SourcePtr scales;
    SourcePtr zeros;
    SourcePtr offsets;
    float commonZero = 0;
    float commonOffset = 0;
    SourcePtr groupIndex;    // for each column, its block in the row, where the blocks are not runs of columns
    SourcePtr columnFactors; // multiply the result
    Shape shape;             // of the weight, if it is not that of the codes
    unsigned bits = 8;
    bool hasSignedScales = false;
    bool rescalesChannels = false;
};

/// How many blocks there are along each axis.
Shape blockCounts(const Shape& shape, const Shape& block);

/// A block of `height` by `width` in each matrix of a stack of that shape.
Shape matrixBlock(const Shape& shape, std::uint64_t height, std::uint64_t width);

/// The float32 values. Reading throws an error that names `key` if a group index is out of range.
SourcePtr decodedSource(const Decoding& decoding, std::string key);

enum class GlobalScale { Multiplies, Divides };

/// In float32. `global` has one element, or one for each index of the scales' first axis.
SourcePtr withGlobalScale(const SourcePtr& scales, const SourcePtr& global, GlobalScale use);

} // namespace wscope::quantization
