#include "tests/ui/driver/driver.h"
#include "tests/ui/suites.h"
#include "ui/base/job_queue.h"

#include <QtTest>
#include <future>
#include <semaphore>

namespace wscope::ui::test {
namespace {

void waitForStop(const Job& job)
{
    std::binary_semaphore stopped(0);
    const std::stop_callback wake(job.stop, [&] { stopped.release(); });
    stopped.acquire();
}

class TaskTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void worksElsewhereAndDeliversOnTheGuiThread()
    {
        QThread* worker = nullptr;
        QThread* receiver = nullptr;
        const Task task(
            Priority::Normal, [](const Job&) { return QThread::currentThread(); },
            [&](QThread* thread) {
                worker = thread;
                receiver = QThread::currentThread();
            },
            [](const Error&) {});
        settle();
        QVERIFY(worker != nullptr && worker != thread());
        QCOMPARE(receiver, thread());
    }

    void replacingTheHandleStopsTheWorkAndDropsItsResult()
    {
        std::atomic<bool> started = false;
        QList<int> results;
        const auto keep = [&](int result) { results << result; };
        const auto slow = [&](const Job& job) {
            started = true;
            waitForStop(job);
            return 1;
        };
        Task task(Priority::Normal, slow, keep, [&](const Error&) { results << -1; });
        waitUntil([&] { return started.load(); }, "the work to start");
        task = Task(Priority::Normal, [](const Job&) { return 2; }, keep, [](const Error&) {});
        settle();
        QCOMPARE(results, QList{2});
    }

    void anyExceptionArrivesAsAnError()
    {
        std::string cause;
        const Task task(
            Priority::Normal, [](const Job&) -> int { throw std::runtime_error("the disk fell off"); }, [](int) {},
            [&](const Error& error) { cause = error.cause(); });
        settle();
        QVERIFY(QString::fromStdString(cause).contains("the disk fell off"));
    }

    void jobsTakeTurnsAndGoOnAfterACancel()
    {
        JobQueue queue;
        queue.add({.work = [](const Job& job) {
            waitForStop(job);
            job.throwIfStopped();
            return QString();
        }});
        queue.add({.work = [](const Job&) { return QString("second"); }});
        QCOMPARE(queue.entries()[1].state, JobQueue::State::Waiting);
        queue.cancel(0);
        settle();
        QCOMPARE(queue.entries()[0].state, JobQueue::State::Cancelled);
        QCOMPARE(queue.entries()[1].outcome, "second");
    }
};

const Registered<TaskTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "task_test.moc"
