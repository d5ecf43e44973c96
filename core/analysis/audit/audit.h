#pragma once

#include "core/analysis/statistics/stats_cache.h"

namespace wscope {

struct Audit {
    struct Skipped {
        std::string key;
        std::string reason;
    };

    std::vector<Finding> findings; // errors, then warnings, then notes
    std::vector<Skipped> notScanned;
    std::uint64_t scannedTensors = 0;

    std::size_t count(Severity severity) const;
    /// "2 errors, 1 warning and 3 notes in 291 tensors", with what was not scanned.
    std::string summary() const;
};

/// The findings that need no tensor's elements, the reader's among them: for showing while the scan runs.
Audit auditStructure(const Checkpoint& checkpoint);
/// All findings. Scans what the cache lacks, and reads some tensors again to locate a fault or compare copies.
Audit auditCheckpoint(const Checkpoint& checkpoint, StatsCache& cache, const Job& job = {});
/// The errors alone, from a cache that is already full. It reads only the tensors at fault.
std::vector<Finding> auditErrors(const Checkpoint& checkpoint, const StatsCache& cache, const Job& job = {});

} // namespace wscope
