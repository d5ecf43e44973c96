#pragma once

#include "core/analysis/compare/alignment.h"

namespace wscope {

/// Takes out the companions of quantized weights, which their weights' values already show. They stay where both
/// sides are quantized alike, so that a changed activation scale is seen.
void dropCompanions(Alignment& alignment, const Checkpoint& left, const Checkpoint& right);

/// safetensors keeps one name of a tied weight, and a state dict keeps them all. This pairs a name that only one side
/// has with the tensor that a loader of the other side would put there.
void pairTiedNames(Alignment& alignment, const Checkpoint& left, const Checkpoint& right);

} // namespace wscope
