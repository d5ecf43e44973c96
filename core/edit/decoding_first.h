#pragma once

#include "core/edit/kinds.h"

namespace wscope {

/// An edit may name a quantized weight by its logical key or by its stored one, whichever it has at that step.
/// Returns the arguments with the keys that the checkpoint has now.
///
/// For a kind of edit that changes values or shapes, it first puts plain tensors in the place of the quantized
/// weights that the edit names, because codes that share a scale cannot be changed one by one.
Value prepareQuantizedWeights(Checkpoint& checkpoint, const EditKind& kind, const Value& arguments);

/// Puts plain tensors in the place of these quantized weights, in the dtype that the model computes in.
void decodeWeights(Checkpoint& checkpoint, const std::function<bool(const Tensor&)>& isWanted);

} // namespace wscope
