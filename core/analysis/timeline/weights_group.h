#pragma once

#include "core/analysis/timeline/timeline.h"

namespace wscope {

/// The group to show first. Weights and moments have nothing to say summed together, so for a training checkpoint
/// it is the key of the weights; otherwise it is empty, for everything.
std::string weightsGroupOf(const Timeline& timeline);

} // namespace wscope
