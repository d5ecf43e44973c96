#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/kernels/cast.h"

/// Changing dtypes, for edits and exports alike.
namespace wscope {

/// A floating-point tensor, or a quantized one that stands for one.
bool holdsFloats(const Tensor& tensor);
/// By tensor: those that a cast of everything leaves alone, which are steps, scales and all that holds no floats.
std::vector<bool> sparedFromCasts(const Checkpoint& checkpoint);

/// What a cast to `dtype` reads: the real values, except that a scaled fp8 weight that stays in 8 bits keeps its
/// scales.
const SourcePtr& castInput(const Tensor& tensor, DType dtype);
bool mayOverflow(DType from, DType to);

/// Casts each tensor that has a dtype in `dtypes`, keeping ties. A weight that is dequantized loses its scale
/// tensors, and the config its quantization_config once none is left. Without `onOverflow`, reading a value that
/// does not fit throws an error that names the key. Returns, for each tensor that remains, its former position.
std::vector<std::size_t> castTensors(Checkpoint& checkpoint, std::span<const std::optional<DType>> dtypes,
                                     std::optional<OnOverflow> onOverflow);

} // namespace wscope
