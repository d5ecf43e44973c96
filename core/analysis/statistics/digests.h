#pragma once

#include "core/base/job.h"
#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// By tensor, the SHA-256 of its row-major little-endian bytes; nothing for one known to be unreadable.
/// A read that fails throws, unless `lenient`.
std::vector<std::optional<std::string>> digestsOf(const Checkpoint& checkpoint, bool lenient, const Job& job = {});

} // namespace wscope
