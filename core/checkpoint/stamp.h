#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// A digest of the files' sizes and times, the edits and the keys, which is the same on every machine that sees
/// those files or faithful copies of them. Empty if a file has no stamp.
std::string stampOf(const Checkpoint& checkpoint);

} // namespace wscope
