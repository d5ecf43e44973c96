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
    std::vector<std::string> notChecked; // noun phrases: "the tokenizer"
    std::size_t checksRun = 0;
    std::size_t ignored = 0; // findings that the user accepted

    std::size_t count(Severity severity) const;
    /// "2 errors, 1 warning and 3 notes in 291 tensors", with what was not scanned.
    std::string summary() const;
    /// True if every tensor was read, and nothing worse than a note was found.
    bool isSound() const;
    /// One sentence: "This will not load as it is: model.layers.4 lacks ..." or "Nothing wrong in 38 checks."
    std::string verdict() const;
    /// "Not checked: the tokenizer.", or nothing.
    std::string caveat() const;

    void ignore(const std::function<bool(const Finding&)>& isAccepted);
};

/// The findings that need no tensor's elements, the reader's among them: for showing while the scan runs.
Audit auditStructure(const Checkpoint& checkpoint);
/// All findings. Scans what the cache lacks, and reads some tensors again to locate a fault or compare copies.
Audit auditCheckpoint(const Checkpoint& checkpoint, StatsCache& cache, const Job& job = {});
/// The errors alone, from a cache that is already full. It reads only the tensors at fault.
std::vector<Finding> auditErrors(const Checkpoint& checkpoint, const StatsCache& cache, const Job& job = {});

} // namespace wscope
