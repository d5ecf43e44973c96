#include "core/analysis/statistics/stats_cache.h"

#include "core/analysis/statistics/distribution.h"
#include "core/base/thread_pool.h"
#include "core/tensor/passes.h"

#include <unordered_set>

namespace wscope {
namespace {

/// Each once, however many keys are tied to it.
std::vector<const Tensor*> tensorsToScan(const Checkpoint& checkpoint, const StatsCache& cache)
{
    std::vector<const Tensor*> tensors;
    std::unordered_set<const TensorSource*> seen;
    for (const Tensor& tensor : checkpoint.tensors) {
        Job::current().throwIfStopped();
        if (tensor.isReadable() && !cache.find(tensor.values) && seen.insert(tensor.values.get()).second) {
            tensors.push_back(&tensor);
        }
    }
    return tensors;
}

} // namespace

std::optional<Stats> StatsCache::find(const SourcePtr& values) const
{
    const std::shared_lock lock(m_mutex);
    const auto found = m_stats.find(values);
    return found == m_stats.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Error> StatsCache::failure(const SourcePtr& values) const
{
    const std::shared_lock lock(m_mutex);
    const auto found = m_failures.find(values);
    return found == m_failures.end() ? std::nullopt : std::optional(found->second);
}

void StatsCache::insert(const SourcePtr& values, const Stats& stats)
{
    const std::scoped_lock lock(m_mutex);
    m_stats.insert_or_assign(values, stats);
    m_failures.erase(values);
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
    const auto scanOne = [&](std::size_t i) {
        const SourcePtr& values = tensors[i]->values;
        try {
            cache.insert(values, scanFigures(values, job));
        } catch (const Error& error) {
            job.throwIfStopped();
            cache.insertFailure(values, error);
        }
    };
    parallelFor(tensors.size(), job, scanOne, workOf(sources, job));
}

} // namespace wscope
