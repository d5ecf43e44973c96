#include "core/io/remote/range_cache.h"

#include "core/base/checked.h"
#include "core/base/job.h"

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <cstring>
#include <list>
#include <thread>
#include <utility>

namespace wscope::remote {
namespace {

constexpr std::uint64_t cacheBytes = 64 << 20;
constexpr std::uint64_t mostAheadBytes = 32 << 20; // fetched ahead and not yet read, over all origins
constexpr std::uint64_t patienceBytes = 512 << 20; // fetched since, before an unread segment is given up
constexpr std::uint64_t longestFetch = 4 << 20;
constexpr std::uint64_t runBeforeFetchingAhead = 256 << 10;
constexpr std::size_t connectionCount = 8;

struct Segment;
using SegmentPtr = std::shared_ptr<Segment>;
using Place = std::pair<std::uint64_t, std::uint64_t>; // origin and offset

struct Segment {
    Place place;
    std::uint64_t size = 0;
    std::uint64_t runStart = 0;                // where the unbroken stretch of fetches that leads here began
    std::shared_ptr<const RangeOrigin> origin; // until it has been fetched
    bool isAhead = false;                      // nobody has asked for it yet
    bool isDone = false;
    bool isListed = true;
    int waiters = 0;
    std::uint64_t queuedAt = 0; // in bytes queued before it
    std::stop_source stop;
    std::string data;
    std::optional<Error> failure;
    std::list<SegmentPtr>::iterator age;

    std::uint64_t begin() const { return place.second; }
    std::uint64_t end() const { return place.second + size; }
};

class RangeCache {
public:
    ~RangeCache()
    {
        const std::scoped_lock lock(m_mutex);
        for (const SegmentPtr& segment : m_byAge) {
            segment->stop.request_stop();
        }
    }

    void read(const std::shared_ptr<const RangeOrigin>& origin, std::uint64_t offset, std::span<std::byte> out)
    {
        const std::uint64_t end = offset + out.size();
        std::unique_lock lock(m_mutex);
        const std::vector<SegmentPtr> needed =
            cover(origin, offset - offset % pageBytes, roundUp(end, pageBytes), false);
        // Never more than half of what has been read in a row, so that a glance at a header stays cheap.
        if (const std::uint64_t run = offset - needed.front()->runStart; run >= runBeforeFetchingAhead) {
            const std::uint64_t step = std::min(std::bit_floor(run / 4), longestFetch);
            cover(origin, needed.back()->end(), roundUp(end + std::min(run / 4, mostAheadBytes - longestFetch), step),
                  true);
        }
        evict();
        await(lock, needed, origin->id());
        lock.unlock();
        for (const SegmentPtr& segment : needed) {
            const std::uint64_t from = std::max(offset, segment->begin());
            std::memcpy(out.data() + (from - offset), segment->data.data() + (from - segment->begin()),
                        std::min(end, segment->end()) - from);
        }
    }

private:
    /// The segments over a range, with those that were missing queued for fetching.
    std::vector<SegmentPtr> cover(const std::shared_ptr<const RangeOrigin>& origin, std::uint64_t at, std::uint64_t end,
                                  bool ahead)
    {
        std::vector<SegmentPtr> found;
        end = std::min(end, origin->size());
        for (; at < end; at = found.back()->end()) {
            const auto next = m_segments.upper_bound({origin->id(), at});
            SegmentPtr before = next != m_segments.begin() && std::prev(next)->first.first == origin->id()
                                    ? std::prev(next)->second
                                    : nullptr;
            if (!before || before->end() <= at) {
                const std::uint64_t gapEnd =
                    next != m_segments.end() && next->first.first == origin->id() ? next->first.second : end;
                const std::uint64_t size = std::min({gapEnd, end, at + longestFetch}) - at;
                if (ahead && m_aheadBytes + size > mostAheadBytes) {
                    break;
                }
                before = queue(origin, {at, size}, before && before->end() == at ? before->runStart : at);
            }
            if (!ahead) {
                markWanted(before);
            }
            found.push_back(std::move(before));
        }
        return found;
    }

    SegmentPtr queue(const std::shared_ptr<const RangeOrigin>& origin, ByteRange range, std::uint64_t runStart)
    {
        auto segment =
            std::make_shared<Segment>(Segment{{origin->id(), range.offset}, range.size, runStart, origin, true});
        segment->age = m_byAge.insert(m_byAge.end(), segment);
        m_segments[segment->place] = segment;
        segment->queuedAt = m_queuedBytes;
        m_queuedBytes += range.size;
        m_bytes += range.size;
        m_aheadBytes += range.size;
        m_queue.push_back(segment);
        if (m_workers.size() < connectionCount && m_idleWorkers < m_queue.size()) {
            m_workers.emplace_back([this](std::stop_token stop) { serve(stop); });
        }
        m_queued.notify_one();
        return segment;
    }

    void markWanted(const SegmentPtr& segment)
    {
        m_aheadBytes -= std::exchange(segment->isAhead, false) ? segment->size : 0;
        m_byAge.splice(m_byAge.end(), m_byAge, segment->age);
        ++segment->waiters;
    }

    void await(std::unique_lock<std::mutex>& lock, const std::vector<SegmentPtr>& needed, std::uint64_t origin)
    {
        const auto failed = [](const SegmentPtr& segment) { return segment->failure.has_value(); };
        const bool settled = m_fetched.wait(lock, Job::current().stop, [&] {
            return std::ranges::all_of(needed, &Segment::isDone) || std::ranges::any_of(needed, failed);
        });
        for (const SegmentPtr& segment : needed) {
            --segment->waiters;
        }
        const auto failure = std::ranges::find_if(needed, failed);
        if (!settled || failure != needed.end()) {
            abandon(origin);
            Job::current().throwIfStopped();
            throw Error(*(*failure)->failure);
        }
    }

    /// Stops the fetches of an origin that nobody waits for.
    void abandon(std::uint64_t origin)
    {
        for (auto next = m_segments.lower_bound({origin, 0});
             next != m_segments.end() && next->first.first == origin;) {
            const SegmentPtr segment = (next++)->second;
            if (!segment->isDone && segment->waiters == 0) {
                forget(segment);
            }
        }
    }

    void forget(const SegmentPtr& segment)
    {
        if (std::exchange(segment->isListed, false)) {
            segment->stop.request_stop();
            m_bytes -= segment->size;
            m_aheadBytes -= segment->isAhead ? segment->size : 0;
            m_segments.erase(segment->place);
            m_byAge.erase(segment->age);
            if (!segment->isDone) {
                m_queue.remove(segment);
            }
        }
    }

    void evict()
    {
        for (auto next = m_byAge.begin(); m_bytes > cacheBytes && next != m_byAge.end();) {
            const SegmentPtr segment = *next++;
            if (segment->isAhead && m_queuedBytes - segment->queuedAt < patienceBytes) {
                // Its reader may only have fallen behind. What follows has been read by others, so its run ends.
                segment->runStart = segment->begin();
            } else if (segment->waiters == 0) {
                forget(segment);
            }
        }
    }

    void serve(const std::stop_token& stop)
    {
        std::unique_lock lock(m_mutex);
        for (++m_idleWorkers; m_queued.wait(lock, stop, [&] { return !m_queue.empty(); }) && !stop.stop_requested();
             ++m_idleWorkers) {
            --m_idleWorkers;
            const auto wanted = std::ranges::find(m_queue, false, &Segment::isAhead);
            const SegmentPtr segment = wanted != m_queue.end() ? *wanted : m_queue.front();
            m_queue.remove(segment);
            lock.unlock();
            std::optional<Error> failure = fetch(*segment);
            lock.lock();
            segment->isDone = true;
            segment->failure = std::move(failure);
            if (segment->failure) {
                forget(segment);
            }
            m_fetched.notify_all();
        }
    }

    static std::optional<Error> fetch(Segment& segment)
    {
        try {
            const Job job{.stop = segment.stop.get_token()};
            const JobScope scope(job);
            segment.data = std::exchange(segment.origin, nullptr)->fetch({segment.begin(), segment.size});
            return std::nullopt;
        } catch (...) {
            return currentError();
        }
    }

    std::mutex m_mutex;
    std::condition_variable_any m_queued;
    std::condition_variable_any m_fetched;
    std::map<Place, SegmentPtr> m_segments;
    std::list<SegmentPtr> m_byAge; // least recently wanted first
    std::list<SegmentPtr> m_queue;
    std::uint64_t m_bytes = 0;
    std::uint64_t m_aheadBytes = 0;
    std::uint64_t m_queuedBytes = 0; // ever
    std::size_t m_idleWorkers = 0;
    std::vector<std::jthread> m_workers; // last, so that they stop before the rest is destroyed
};

} // namespace

std::uint64_t RangeOrigin::nextId()
{
    static std::atomic<std::uint64_t> count = 0;
    return ++count;
}

void readCached(const std::shared_ptr<const RangeOrigin>& origin, std::uint64_t offset, std::span<std::byte> out)
{
    static RangeCache cache;
    for (std::size_t done = 0; done < out.size(); done += 2 * longestFetch) {
        cache.read(origin, offset + done,
                   out.subspan(done, std::min<std::size_t>(out.size() - done, 2 * longestFetch)));
    }
}

} // namespace wscope::remote
