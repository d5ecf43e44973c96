#pragma once

#include "core/model/parameters.h"

namespace wscope {

/// The dtype that config.json names, under its present name or its former one.
std::optional<DType> configDTypeOf(const Checkpoint& checkpoint);
/// Sets each dtype that config.json names, those of its sub-models too, and adds one if it names none.
void setConfigDType(Checkpoint& checkpoint, DType dtype);
bool hasQuantizationConfig(const Checkpoint& checkpoint);

/// The floating-point or block dtype that holds the most weights.
std::optional<DType> mainDTypeOf(const Checkpoint& checkpoint, const ParameterLinks& links);

} // namespace wscope
