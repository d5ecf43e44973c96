#pragma once

#include "core/kernels/dtype.h"

#include <cstddef>

/// Decoding of the dtypes whose values share bytes: GGUF's blocks and the packed 4- and 6-bit floats.
namespace wscope {

/// Writes the values of `blocks` blocks. `in` needs no alignment.
using BlockDecoder = void (*)(const std::byte* in, float* out, std::size_t blocks);

/// Null if the dtype is not of that kind, or its encoding is unknown to us.
BlockDecoder blockDecoderFor(DType dtype);
/// As DTypeInfo::blockElements, except that a float4_e2m1fn_x2 element holds two values.
std::size_t valuesPerBlock(DType dtype);

} // namespace wscope
