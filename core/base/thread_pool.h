#pragma once

#include "core/base/job.h"

#include <cstddef>
#include <functional>

namespace wscope {

/// Runs body(0) to body(count - 1) on the calling thread and the shared pool, starting them in order.
/// Pool threads serve the highest priority first. Calls may nest. Of several failures, the one with the lowest
/// index is rethrown, once every body that started has returned.
void parallelFor(std::size_t count, const Job& job, const std::function<void(std::size_t)>& body);

/// Threads that one job may use, the caller included. At first, one for each core of the machine.
void setThreadCount(unsigned count);
unsigned threadCount();

} // namespace wscope
