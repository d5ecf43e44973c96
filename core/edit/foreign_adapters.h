#pragma once

#include "core/checkpoint/checkpoint.h"

#include <map>

namespace wscope::operations {

/// Gives an adapter that kohya's scripts or Diffusers saved the keys and the config that PEFT would have given it for
/// `base`, and returns each module's alpha. It leaves any other adapter as it is.
std::map<std::string, double> translateForeignAdapter(Checkpoint& adapter, const Checkpoint& base);

} // namespace wscope::operations
