#include "ui/base/task.h"

#include "core/io/platform/process.h"

#include <QCoreApplication>
#include <QThreadPool>
#include <deque>
#include <mutex>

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

/// Functions on their way to another thread. Qt only carries the word that one is waiting, because ThreadSanitizer
/// cannot see Qt's own locks.
class Mailbox {
public:
    void put(std::function<void()> function)
    {
        const std::scoped_lock lock(m_mutex);
        m_functions.push_back(std::move(function));
    }

    void runOldest()
    {
        std::unique_lock lock(m_mutex);
        const std::function<void()> function = std::move(m_functions.front());
        m_functions.pop_front();
        lock.unlock();
        function();
    }

private:
    std::mutex m_mutex;
    std::deque<std::function<void()>> m_functions;
};

template <Priority Level>
void startAt(std::function<void()> work)
{
    static Mailbox mailbox;
    mailbox.put(std::move(work));
    pool().start([] { mailbox.runOldest(); }, static_cast<int>(Level));
}

void startOnWorker(std::function<void()> work, Priority priority)
{
    constexpr std::array starters{startAt<Priority::Background>, startAt<Priority::Normal>,
                                  startAt<Priority::Interactive>};
    starters.at(static_cast<std::size_t>(priority))(std::move(work));
}

/// Runs what any thread sends it, on the GUI thread.
class Courier final : public QObject {
public:
    using QObject::QObject;

    void send(std::function<void()> function)
    {
        m_mailbox.put(std::move(function));
        QCoreApplication::postEvent(this, new QEvent(QEvent::User));
    }

protected:
    void customEvent(QEvent*) override { m_mailbox.runOldest(); }

private:
    Mailbox m_mailbox;
};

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
    static auto* const courier = new Courier(qApp);
    auto run = [state = m_state, priority, work = std::move(work), failed = std::move(failed)] {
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
        courier->send([state, deliver = std::move(deliver)] {
            if (std::exchange(state->awaited, false)) {
                deliver();
            }
            --tasksUnderWay;
        });
    };
    startOnWorker(std::move(run), priority);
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
        startOnWorker(release, Priority::Background);
    } else {
        release();
    }
}

} // namespace wscope::ui
