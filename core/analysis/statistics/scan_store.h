#pragma once

#include "core/analysis/statistics/stats_cache.h"

#include <filesystem>

namespace wscope {

/// Scan results on disk, keyed by the names and stamps of the files that they came from. It is only ever a
/// shortcut: an entry that is stale, damaged or of another version is ignored, and a failure to save is too.
class ScanStore {
public:
    /// In $XDG_CACHE_HOME/weightscope, or ~/.cache/weightscope.
    ScanStore();
    explicit ScanStore(std::filesystem::path folder, std::uint64_t sizeLimit = defaultSizeLimit);

    static constexpr std::uint64_t defaultSizeLimit = 256'000'000;

    /// scanStats, with what is stored and storing what is new. Only for a checkpoint as it was opened, unedited.
    void scan(const Checkpoint& checkpoint, StatsCache& cache, const Job& job = {}) const;

    /// Names the state of a checkpoint's files and its selection of keys. Empty if a file has no stamp.
    static std::string fingerprintOf(const Checkpoint& checkpoint);
    std::optional<std::string> load(const std::string& name) const;
    /// Evicts the entries used longest ago to stay within a thirty-second of the limit.
    void save(const std::string& name, std::string_view content) const;

private:
    std::filesystem::path m_folder;
    std::uint64_t m_sizeLimit;
    std::shared_ptr<std::atomic<std::uint64_t>> m_savedBytes = std::make_shared<std::atomic<std::uint64_t>>();
};

} // namespace wscope
