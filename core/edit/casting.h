#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/kernels/cast.h"

/// Changing dtypes, for edits and exports alike.
namespace wscope {

/// A floating-point tensor, or a quantized one that stands for one.
bool holdsFloats(const Tensor& tensor);
/// By tensor, those that a cast of everything leaves alone: steps, companions, weights of an unknown scheme, and all
/// that holds no floats.
std::vector<bool> sparedFromCasts(const Checkpoint& checkpoint);

/// Whether a cast to `dtype`, where none means keep, gives other bytes.
bool isChangedByCast(const Tensor& tensor, std::optional<DType> dtype);

/// What a cast to `dtype` reads: the real values, except that a scaled fp8 weight that stays fp8 keeps its scales.
const SourcePtr& castInput(const Tensor& tensor, DType dtype);

bool mayOverflow(DType from, DType to);

/// The dtype that quantized weights are decoded to when nobody names one: the config's, or else float32.
DType computingDTypeOf(const Checkpoint& checkpoint);

/// Adds a finding if these weights were decoded while the config still declares a quantization.
void notePartlyQuantized(Checkpoint& checkpoint, std::vector<std::string> decodedKeys);

/// Casts each tensor that has a dtype in `dtypes`, keeping ties. A quantized weight is decoded, takes its logical key
/// and loses its companions; one that cannot be decoded is refused. Without `onOverflow`, reading a value that does
/// not fit throws an error that names the key. Returns, for each tensor that remains, its former position.
std::vector<std::size_t> castTensors(Checkpoint& checkpoint, std::span<const std::optional<DType>> dtypes,
                                     std::optional<OnOverflow> onOverflow);

} // namespace wscope
