#pragma once

#include "core/base/job.h"
#include "core/checkpoint/selection.h"

namespace wscope {

/// By tensor of `model`: the real values of its match in `other`, with keys aligned as a comparison aligns them.
/// Training state, companions and what `selection` leaves out have none. Refuses a weight that only one side has, that
/// has another shape there, or that cannot be read.
std::vector<SourcePtr> partnersOf(const Checkpoint& model, Checkpoint other, const Selection& selection,
                                  const Job& job);

} // namespace wscope
