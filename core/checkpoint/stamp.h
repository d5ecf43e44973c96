#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// A digest of the files' sizes and times, the edits and the keys, which is the same on every machine that sees
/// those files or faithful copies of them. Empty if a file has no stamp.
std::string stampOf(const Checkpoint& checkpoint);

/// A digest of samples from all over the weights. It tells apart checkpoints of one model whose files were all given
/// the same time, as archives and image layers do, and is equal for faithful copies. It reads a few megabytes at most.
std::string sampleDigestOf(const Checkpoint& checkpoint);

} // namespace wscope
