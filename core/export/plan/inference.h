#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// The preset "Model for inference": for each tensor, its name in the bare model, or nothing if it is left out.
/// Master weights stand in for the module's rounded copies; roots and wrapper prefixes go.
std::vector<std::optional<std::string>> inferenceNames(const Checkpoint& checkpoint);

} // namespace wscope
