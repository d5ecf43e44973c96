#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

namespace wscope {

enum class Priority { Background, Normal, Interactive };

/// Written by workers and polled by whoever shows it, so that reporting costs a worker one atomic add.
class Progress {
public:
    struct Status {
        std::string stage;
        std::uint64_t doneBytes = 0;
        std::uint64_t totalBytes = 0; // 0 while unknown
        double bytesPerSecond = 0;
        std::optional<double> secondsLeft;

        double fraction() const;
        /// Such as "62% · 1.4 GB/s · 4 s left".
        std::string describe() const;
    };

    void beginStage(std::string stage, std::uint64_t totalBytes);
    void advance(std::uint64_t bytes) { m_done.fetch_add(bytes, std::memory_order_relaxed); }
    Status read() const;

private:
    mutable std::mutex m_mutex;
    std::string m_stage;
    std::uint64_t m_total = 0;
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
    std::atomic<std::uint64_t> m_done = 0;
};

/// What long work needs from its caller. The default one never stops and reports to nobody.
struct Job {
    std::stop_token stop;
    Progress* progress = nullptr;
    Priority priority = Priority::Normal;

    /// Throws an Error of kind Cancelled.
    void throwIfStopped() const;
    void beginStage(std::string stage, std::uint64_t totalBytes) const;
    void advance(std::uint64_t bytes) const;
    /// For a step whose progress the caller reports itself.
    Job silent() const { return {stop, nullptr, priority}; }

    /// The job that this thread works for, so that a slow read deep inside it can be cancelled too.
    static const Job& current();
};

/// Makes a job current on this thread while it lives.
class JobScope {
public:
    explicit JobScope(const Job& job);
    ~JobScope();
    JobScope(const JobScope&) = delete;
    JobScope& operator=(const JobScope&) = delete;

private:
    const Job* m_outer;
};

} // namespace wscope
