#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Whether this is the config's word on how many weights share a scale.
bool givesBlockSizes(const PlainValue& value);

/// Gives each fp8 weight that has a `weight_scale_inv` or `weight_scale` beside it its real values, whether the
/// scale is per tensor, per channel or per block. Opening calls it, and so does each edit: a weight whose stored
/// source and scales are unchanged keeps its `values` source, and one whose scale key is gone keeps its last one.
void attachScales(Checkpoint& checkpoint);

} // namespace wscope
