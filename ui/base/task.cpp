#include "ui/base/task.h"

#include "core/io/platform/process.h"

#include <QCoreApplication>
#include <QThreadPool>

namespace wscope::ui {
namespace {

int tasksUnderWay = 0; // touched on the GUI thread only

/// The application waits for this pool as it ends. Its threads mostly hand chunks to core's pool, so it is large
/// enough that a click never queues behind scans and exports.
QThreadPool& pool()
{
    constexpr int mostThreads = 64;
    QThreadPool& shared = *QThreadPool::globalInstance();
    shared.setMaxThreadCount(mostThreads);
    return shared;
}

} // namespace

struct Task::State {
    std::stop_source stop;
    Progress progress;
    bool awaited = true; // touched on the GUI thread only
};

Task& Task::operator=(Task&& other) noexcept
{
    abandon();
    m_state = std::move(other.m_state);
    return *this;
}

Task::~Task()
{
    abandon();
}

bool Task::isRunning() const
{
    return m_state && m_state->awaited;
}

std::shared_ptr<const Progress> Task::progress() const
{
    return m_state ? std::shared_ptr<const Progress>(m_state, &m_state->progress) : nullptr;
}

void Task::requestStop()
{
    if (m_state) {
        m_state->stop.request_stop();
    }
}

bool Task::allIdle()
{
    return tasksUnderWay == 0;
}

void Task::start(Priority priority, std::function<Delivery(const Job&)> work, Failed failed)
{
    m_state = std::make_shared<State>();
    ++tasksUnderWay;
    auto run = [state = m_state, priority, work = std::move(work), failed = std::move(failed), application = qApp] {
        giveWayToMainThread();
        const Job job{state->stop.get_token(), &state->progress, priority};
        const JobScope scope(job);
        Delivery deliver;
        try {
            job.throwIfStopped();
            deliver = work(job);
        } catch (...) {
            deliver = [failed, error = currentError()] { failed(error); };
        }
        QMetaObject::invokeMethod(application, [state, deliver = std::move(deliver)] {
            if (std::exchange(state->awaited, false)) {
                deliver();
            }
            --tasksUnderWay;
        });
    };
    pool().start(std::move(run), static_cast<int>(priority));
}

void Task::abandon()
{
    if (m_state) {
        m_state->awaited = false;
        m_state->stop.request_stop();
    }
}

void releaseOffGuiThread(const std::function<void()>& release)
{
    if (qApp != nullptr && QThread::currentThread() == qApp->thread()) {
        pool().start(release);
    } else {
        release();
    }
}

} // namespace wscope::ui
