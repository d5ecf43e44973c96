#pragma once

#include "core/analysis/compare/alignment.h"
#include "core/base/job.h"

namespace wscope {

/// For the keys that `options` leaves unmatched: pairs tensors that are equal, cast or transposed, and returns the
/// rename rules that those pairs follow. Added to the options, the rules pair the rest too, and so show the tensor that
/// was ported wrongly. It reads each unmatched tensor once, and again only where a fingerprint agrees.
std::vector<RenameRule> rulesFromValues(const Checkpoint& left, const Checkpoint& right, const AlignOptions& options,
                                        const Job& job = {});

} // namespace wscope
