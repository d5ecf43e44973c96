#pragma once

#include "core/analysis/timeline/timeline.h"

namespace wscope {

/// What went wrong in a run, the earliest first, from its steps and its logs. docs/runs.md gives the rules.
std::vector<RunEvent> eventsOf(const Timeline& timeline);

} // namespace wscope
