#include "core/analysis/statistics/stats_cache.h"

#include "core/analysis/statistics/distribution.h"
#include "core/base/thread_pool.h"
#include "core/tensor/passes.h"

#include <boost/unordered/unordered_flat_set.hpp>

namespace wscope {
namespace {

/// Each once, however many keys are tied to it.
std::vector<const Tensor*> tensorsToScan(const Checkpoint& checkpoint, const StatsCache& cache)
{
    std::vector<const Tensor*> tensors;
    boost::unordered_flat_set<const TensorSource*> seen;
    for (const Tensor& tensor : checkpoint.tensors) {
        Job::current().throwIfStopped();
        if (tensor.isReadable() && cache.peek(tensor.values) == nullptr && seen.insert(tensor.values.get()).second) {
            tensors.push_back(&tensor);
        }
    }
    return tensors;
}

/// Where each turn of one thread starts, and then the end. Tiny tensors go together, to spare the cache's lock.
std::vector<std::size_t> turnsOver(std::span<const TensorSource* const> sources)
{
    constexpr std::uint64_t leastCost = chunkElements / 128;
    std::vector<std::size_t> starts;
    std::uint64_t cost = chunkElements;
    for (std::size_t i = 0; i < sources.size(); ++i) {
        if (cost += std::max(sources[i]->elements(), leastCost); cost > chunkElements) {
            starts.push_back(i);
            cost = std::max(sources[i]->elements(), leastCost);
        }
    }
    starts.push_back(sources.size());
    return starts;
}

} // namespace

std::optional<Stats> StatsCache::find(const SourcePtr& values) const
{
    const Stats* stats = peek(values);
    return stats == nullptr ? std::nullopt : std::optional(*stats);
}

const Stats* StatsCache::peek(const SourcePtr& values) const
{
    const std::shared_lock lock(m_mutex);
    const auto found = m_stats.find(values);
    return found == m_stats.end() ? nullptr : &found->second;
}

std::optional<Error> StatsCache::failure(const SourcePtr& values) const
{
    const std::shared_lock lock(m_mutex);
    const auto found = m_failures.find(values);
    return found == m_failures.end() ? std::nullopt : std::optional(found->second);
}

void StatsCache::insert(const SourcePtr& values, const Stats& stats)
{
    insert(std::array{std::pair(values, stats)});
}

void StatsCache::insert(std::span<const std::pair<SourcePtr, Stats>> entries)
{
    const std::scoped_lock lock(m_mutex);
    for (const auto& [values, stats] : entries) {
        m_stats.try_emplace(values, stats);
        m_failures.erase(values);
    }
    ++m_revision;
}

void StatsCache::insertFailure(const SourcePtr& values, const Error& error)
{
    const std::scoped_lock lock(m_mutex);
    m_failures.insert_or_assign(values, error);
    ++m_revision;
}

void StatsCache::reserve(std::size_t tensors)
{
    const std::scoped_lock lock(m_mutex);
    if (tensors > m_stats.bucket_count()) {
        m_stats.reserve(tensors);
    }
}

std::uint64_t bytesToScan(const Checkpoint& checkpoint, const StatsCache& cache)
{
    std::uint64_t bytes = 0;
    for (const Tensor* tensor : tensorsToScan(checkpoint, cache)) {
        bytes += tensor->bytes();
    }
    return bytes;
}

void scanStats(const Checkpoint& checkpoint, StatsCache& cache, const Job& job)
{
    const std::vector<const Tensor*> tensors = tensorsToScan(checkpoint, cache);
    std::uint64_t bytes = 0;
    std::vector<const TensorSource*> sources;
    for (const Tensor* tensor : tensors) {
        sources.push_back(tensor->values.get());
        bytes += tensor->values->bytes();
    }
    job.beginStage("Scanning", bytes);
    cache.reserve(checkpoint.tensors.size());
    const std::vector<std::size_t> starts = turnsOver(sources);
    const auto scanTurn = [&](std::size_t turn) {
        std::vector<std::pair<SourcePtr, Stats>> entries;
        for (std::size_t i = starts[turn]; i < starts[turn + 1]; ++i) {
            const SourcePtr& values = tensors[i]->values;
            try {
                entries.emplace_back(values, scanFigures(values, job));
            } catch (const Error& error) {
                job.throwIfStopped();
                cache.insertFailure(values, error);
            }
        }
        cache.insert(entries);
    };
    parallelFor(starts.size() - 1, job, scanTurn, workOf(sources, job));
}

} // namespace wscope
