#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope::layouts {

/// transformers holds a layer's experts in two stacked tensors, and saves them one by one. If `other` has them in the
/// one form and `checkpoint` in the other, this gives `checkpoint` that form too.
/// Returns the former position of each tensor, or nothing if there was nothing to do.
std::optional<std::vector<std::size_t>> matchExperts(Checkpoint& checkpoint, const Checkpoint& other);

bool hasStackedExperts(const Checkpoint& checkpoint);

} // namespace wscope::layouts
