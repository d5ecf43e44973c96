#pragma once

#include "core/training/parameters.h"

namespace wscope {

/// By tensor, whether a total over "the weights" covers it. That is each learned parameter once: no mask, counter,
/// companion, optimizer state or averaged copy, and a master weight only where the module's own is not there.
/// `chosen` is by tensor, and empty for all.
std::vector<bool> modelWeightsOf(const Checkpoint& checkpoint, const ParameterLinks& links,
                                 const std::vector<bool>& chosen = {});

} // namespace wscope
