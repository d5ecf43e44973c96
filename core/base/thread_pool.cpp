#include "core/base/thread_pool.h"

#include "core/base/storage_pace.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

namespace wscope {
namespace {

struct Batch;
thread_local const Batch* runningBatch = nullptr;

struct Batch {
    std::size_t count;
    const Job& job;
    const std::function<void(std::size_t)>& body;
    Work work;
    const Batch* parent = runningBatch;
    std::atomic<std::size_t> next = 0;
    unsigned helpers = 0; // guarded by the pool's mutex
    std::mutex failureMutex;
    std::exception_ptr failure;
    std::size_t failureIndex = 0;

    bool hasWork() const { return next < count; }

    bool isInside(const Batch* outer) const
    {
        return outer == nullptr || (parent != nullptr && (parent == outer || parent->isInside(outer)));
    }

    void runOne()
    {
        const std::size_t index = next++;
        if (index >= count) {
            return;
        }
        const Batch* outer = std::exchange(runningBatch, this);
        try {
            const JobScope scope(job);
            job.throwIfStopped();
            body(index);
        } catch (...) {
            next = count;
            const std::scoped_lock lock(failureMutex);
            if (!failure || index < failureIndex) {
                failure = std::current_exception();
                failureIndex = index;
            }
        }
        runningBatch = outer;
    }
};

class Pool {
public:
    static Pool& instance()
    {
        static Pool pool;
        return pool;
    }

    void run(Batch& batch)
    {
        {
            const std::scoped_lock lock(m_mutex);
            startThreads(threadsFor(batch));
            m_batches.push_back(&batch);
            ++m_arrivals;
        }
        m_wake.notify_all();
        while (batch.hasWork()) {
            batch.runOne();
        }
        std::unique_lock lock(m_mutex);
        std::erase(m_batches, &batch);
        // The last body may be much the largest, so help with the work that it shares out.
        while (batch.helpers > 0) {
            if (Batch* inner = mostUrgent(&batch, false)) {
                help(*inner, lock, false);
            } else {
                m_wake.wait(lock);
            }
        }
    }

    void wakeReaders()
    {
        {
            const std::scoped_lock lock(m_mutex);
            std::ranges::for_each(m_batches, [&](const Batch* batch) { startThreads(threadsFor(*batch)); });
        }
        m_wake.notify_all();
    }

    std::atomic<unsigned> limit = std::max(1U, std::thread::hardware_concurrency());
    std::atomic<unsigned> readers = usualReaderCount;

private:
    unsigned threadsFor(const Batch& batch) const
    {
        return batch.work == Work::Reading && isStorageSlow() ? std::max(limit.load(), readers.load()) : limit.load();
    }

    void startThreads(unsigned count)
    {
        while (m_threads.size() + 1 < count) {
            m_threads.emplace_back(
                [this, number = m_threads.size() + 1](std::stop_token stop) { serve(number, stop); });
        }
    }

    /// A *spare* thread is one beyond the limit, which exists only to wait for slow storage.
    bool suits(const Batch& batch, bool isSpare) const { return !isSpare || threadsFor(batch) > limit; }

    Batch* mostUrgent(const Batch* within, bool isSpare) const
    {
        Batch* best = nullptr;
        for (Batch* batch : m_batches) {
            const bool wantsHelp = batch->hasWork() && batch->helpers + 1 < threadsFor(*batch) &&
                                   suits(*batch, isSpare) && batch->isInside(within);
            if (wantsHelp && (best == nullptr || batch->job.priority > best->job.priority)) {
                best = batch;
            }
        }
        return best;
    }

    void help(Batch& batch, std::unique_lock<std::mutex>& lock, bool isSpare)
    {
        ++batch.helpers;
        const std::uint64_t arrivals = m_arrivals;
        lock.unlock();
        // A new batch may be more urgent, so choose again whenever one arrives.
        while (batch.hasWork() && arrivals == m_arrivals && suits(batch, isSpare)) {
            batch.runOne();
        }
        lock.lock();
        --batch.helpers;
        m_wake.notify_all();
    }

    void serve(std::size_t number, const std::stop_token& stop)
    {
        std::unique_lock lock(m_mutex);
        Batch* batch = nullptr;
        while (m_wake.wait(lock, stop, [&] { return (batch = mostUrgent(nullptr, number >= limit)) != nullptr; })) {
            help(*batch, lock, number >= limit);
        }
    }

    std::mutex m_mutex;
    std::condition_variable_any m_wake;
    std::vector<Batch*> m_batches;
    std::atomic<std::uint64_t> m_arrivals = 0;
    std::vector<std::jthread> m_threads; // last, so that they stop before the rest is destroyed
};

} // namespace

void parallelFor(std::size_t count, const Job& job, const std::function<void(std::size_t)>& body, Work work)
{
    Batch batch{.count = count, .job = job, .body = body, .work = work};
    if (count > 1 && (threadCount() > 1 || (work == Work::Reading && Pool::instance().readers > 1))) {
        Pool::instance().run(batch);
    }
    while (batch.hasWork()) {
        batch.runOne();
    }
    if (batch.failure) {
        std::rethrow_exception(batch.failure);
    }
}

void setThreadCount(unsigned count)
{
    Pool::instance().limit = std::max(1U, count);
}

void setReaderCount(unsigned count)
{
    Pool::instance().readers = count;
}

void wakeReaders()
{
    Pool::instance().wakeReaders();
}

unsigned threadCount()
{
    return Pool::instance().limit;
}

} // namespace wscope
