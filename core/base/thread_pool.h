#pragma once

#include "core/base/job.h"

#include <cstddef>
#include <functional>

namespace wscope {

enum class Work {
    Computing,
    Reading, // holds a few megabytes at most, so more threads than cores may share it while storage is slow
};

/// Runs body(0) to body(count - 1) on the calling thread and the shared pool, starting them in order.
/// Pool threads serve the highest priority first. Calls may nest. Of several failures, the one with the lowest
/// index is rethrown, once every body that started has returned.
void parallelFor(std::size_t count, const Job& job, const std::function<void(std::size_t)>& body,
                 Work work = Work::Computing);

/// Threads that one job may use, the caller included. At first, one for each core of the machine.
void setThreadCount(unsigned count);
unsigned threadCount();

/// Threads that Work::Reading may use while storage is slow, if that is more.
constexpr unsigned usualReaderCount = 24;
void setReaderCount(unsigned count);
/// Tells the pool that storage has turned slow.
void wakeReaders();

} // namespace wscope
