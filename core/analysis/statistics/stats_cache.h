#pragma once

#include "core/analysis/statistics/stats.h"
#include "core/base/job.h"
#include "core/checkpoint/checkpoint.h"

#include <shared_mutex>

namespace wscope {

/// Statistics by the identity of a tensor's `values`, so they outlive renames and undo. Safe from any thread.
class StatsCache {
public:
    std::optional<Stats> find(const SourcePtr& values) const;
    /// The same with no copy. An entry never changes, and lives as long as the cache.
    const Stats* peek(const SourcePtr& values) const;
    /// Why the scan could not read it, if it tried.
    std::optional<Error> failure(const SourcePtr& values) const;
    /// These keep an entry that is there already.
    void insert(const SourcePtr& values, const Stats& stats);
    void insert(std::span<const std::pair<SourcePtr, Stats>> entries);
    void insertFailure(const SourcePtr& values, const Error& error);
    /// Spares readers the pauses of a table that grows.
    void reserve(std::size_t tensors);
    /// Grows with every insertion, so that a view can poll for news.
    std::uint64_t revision() const { return m_revision; }

private:
    mutable std::shared_mutex m_mutex;
    std::unordered_map<SourcePtr, Stats> m_stats;
    std::unordered_map<SourcePtr, Error> m_failures;
    std::atomic<std::uint64_t> m_revision = 0;
};

/// The stored bytes that scanStats would read.
std::uint64_t bytesToScan(const Checkpoint& checkpoint, const StatsCache& cache);
/// Measures each readable tensor that the cache lacks. One that fails is recorded, and the scan goes on.
void scanStats(const Checkpoint& checkpoint, StatsCache& cache, const Job& job = {});

} // namespace wscope
