#pragma once

#include "core/training/parameters.h"

namespace wscope {

/// The dtype that config.json names, under its present name or its former one.
std::optional<DType> configDTypeOf(const Checkpoint& checkpoint);
/// Makes config.json, its sub-models' too, and GGUF's general.file_type name the dtype that the weights now have,
/// so that a loader does not cast them straight back. No loader computes in 8 bits, so those leave it alone.
void declareMainDType(Checkpoint& checkpoint);

/// The floating-point or block dtype that holds the most weights.
std::optional<DType> mainDTypeOf(const Checkpoint& checkpoint, const ParameterLinks& links);

} // namespace wscope
