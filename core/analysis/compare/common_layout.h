#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Replaces a side that has a training framework's layout by its conversion for the other side's config, and parts
/// stacked experts where the other side has them one by one. Returns sentences on what it did, or why it could not.
std::vector<std::string> bringIntoOneLayout(CheckpointPtr& left, CheckpointPtr& right);

} // namespace wscope
