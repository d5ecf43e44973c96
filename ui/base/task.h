#pragma once

#include "core/base/error.h"
#include "core/base/job.h"
#include "core/service/large.h"

#include <functional>
#include <memory>

namespace wscope::ui {

/// A handle to work on another thread. The work captures values only. Its result arrives on the GUI thread, unless
/// the handle has been replaced or destroyed by then, which cancels the work without waiting for it.
class Task {
public:
    using Failed = std::function<void(const Error&)>;

    Task() = default;

    /// `work` takes a Job and returns what `done` takes.
    template <typename Work, typename Done>
    Task(Priority priority, Work work, Done done, Failed failed)
    {
        start(
            priority,
            [work = std::move(work), done = std::move(done)](const Job& job) -> Delivery {
                auto result = std::make_shared<decltype(work(job))>(work(job));
                return [result, done] { done(std::move(*result)); };
            },
            std::move(failed));
    }

    Task(Task&& other) noexcept = default;
    Task& operator=(Task&& other) noexcept;
    ~Task();

    bool isRunning() const;
    /// Null if nothing was started.
    std::shared_ptr<const Progress> progress() const;
    /// Asks the work to stop but still hears from it, usually as an Error of kind Cancelled.
    void requestStop();

    /// True once every task has ended and its result has been delivered.
    static bool allIdle();

private:
    struct State;
    using Delivery = std::function<void()>;

    void start(Priority priority, std::function<Delivery(const Job&)> work, Failed failed);
    void abandon();

    std::shared_ptr<State> m_state;
};

/// Runs `release` at once on a worker thread, and on another thread if this is the GUI thread.
void releaseOffGuiThread(const std::function<void()>& release);

} // namespace wscope::ui
