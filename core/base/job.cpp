#include "core/base/job.h"

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/waiting.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

thread_local const Job* currentJob = nullptr;

} // namespace

double Progress::Status::fraction() const
{
    return totalBytes == 0 ? 0 : std::min(1.0, static_cast<double>(doneBytes) / static_cast<double>(totalBytes));
}

std::string Progress::Status::describe() const
{
    std::string text = fmt::format("{}%", static_cast<int>(fraction() * 100));
    if (const std::string wait = WaitNotice::current(); !wait.empty()) {
        return text + " · " + wait;
    }
    if (secondsLeft) {
        text += fmt::format(" · {}/s · {} left", formatBytes(static_cast<std::uint64_t>(bytesPerSecond)),
                            formatDuration(*secondsLeft));
    }
    return text;
}

void Progress::beginStage(std::string stage, std::uint64_t totalBytes)
{
    const std::scoped_lock lock(m_mutex);
    m_stage = std::move(stage);
    m_total = totalBytes;
    m_start = std::chrono::steady_clock::now();
    m_done = 0;
}

Progress::Status Progress::read() const
{
    const std::scoped_lock lock(m_mutex);
    Status status{.stage = m_stage, .doneBytes = m_done, .totalBytes = m_total};
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count();
    constexpr double settlingSeconds = 0.1;
    if (seconds > settlingSeconds && status.doneBytes > 0 && m_total > 0) {
        status.bytesPerSecond = static_cast<double>(status.doneBytes) / seconds;
        status.secondsLeft = seconds * (1 - status.fraction()) / status.fraction();
    }
    return status;
}

void Job::throwIfStopped() const
{
    if (stop.stop_requested()) {
        throw Error(ErrorKind::Cancelled, "", "cancelled");
    }
}

void Job::beginStage(std::string stage, std::uint64_t totalBytes) const
{
    if (progress != nullptr) {
        progress->beginStage(std::move(stage), totalBytes);
    }
}

void Job::advance(std::uint64_t bytes) const
{
    if (progress != nullptr) {
        progress->advance(bytes);
    }
}

const Job& Job::current()
{
    static const Job none;
    return currentJob != nullptr ? *currentJob : none;
}

JobScope::JobScope(const Job& job) : m_outer(currentJob)
{
    currentJob = &job;
}

JobScope::~JobScope()
{
    currentJob = m_outer;
}

} // namespace wscope
