#include "core/analysis/statistics/scan_store.h"

#include "core/analysis/statistics/packed.h"
#include "core/base/digest.h"
#include "core/checkpoint/stamp.h"
#include "core/io/platform/local_file.h"
#include "core/io/platform/output.h"

#include <algorithm>
#include <fmt/format.h>
#include <fstream>

namespace wscope {
namespace {

namespace fs = std::filesystem;

/// Raise it when the meaning or layout of anything stored changes. Each release starts afresh in any case.
constexpr std::string_view version = "weightscope scan 5 " WEIGHTSCOPE_VERSION;
constexpr std::string_view extension = ".scan";
constexpr std::size_t sealBytes = 64;

std::string sealOf(const std::string& name, std::string_view content)
{
    return Sha256().addField(version).addField(name).addField(content).finish();
}

fs::path defaultFolder()
{
    if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/') {
        return fs::path(cache) / "weightscope" / "scans";
    }
    const char* home = std::getenv("HOME");
    return home == nullptr ? fs::path() : fs::path(home) / ".cache" / "weightscope" / "scans";
}

void evictOldest(const fs::path& folder, std::uint64_t sizeLimit)
{
    std::vector<std::pair<fs::file_time_type, fs::directory_entry>> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (entry.path().extension() == extension) {
            entries.emplace_back(entry.last_write_time(), entry);
        }
    }
    std::ranges::sort(entries, std::greater());
    std::uint64_t bytes = 0;
    for (const auto& [time, entry] : entries) {
        if (bytes += entry.file_size(); bytes > sizeLimit) {
            fs::remove(entry);
        }
    }
}

} // namespace

ScanStore::ScanStore() : ScanStore(defaultFolder()) {}

ScanStore::ScanStore(fs::path folder, std::uint64_t sizeLimit) : m_folder(std::move(folder)), m_sizeLimit(sizeLimit) {}

std::string ScanStore::fingerprintOf(const Checkpoint& checkpoint)
{
    const std::string stamp = stampOf(checkpoint);
    Sha256 hash;
    hash.addField(stamp);
    // The steps of a run are alike in names and sizes, and an archive or an image may give them all one time.
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.bytes) {
            hash.addField(file.bytes->isLocalFile() ? identityOfLocal(file.bytes->name()) : file.bytes->name());
        }
    }
    return stamp.empty() ? stamp : hash.finish();
}

std::optional<std::string> ScanStore::load(const std::string& name) const
{
    const fs::path path = m_folder / (name + std::string(extension));
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (m_folder.empty() || error || size < sealBytes || size > m_sizeLimit) {
        return std::nullopt;
    }
    std::string seal(sealBytes, '\0');
    std::string content(size - sealBytes, '\0');
    std::ifstream(path, std::ios::binary).read(seal.data(), sealBytes).read(content.data(), std::ssize(content));
    if (seal != sealOf(name, content)) {
        return std::nullopt;
    }
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    return content;
}

void ScanStore::save(const std::string& name, std::string_view content) const
{
    if (m_folder.empty() || content.size() + sealBytes > m_sizeLimit) {
        return;
    }
    try {
        fs::create_directories(m_folder);
        // Neither flushed nor renamed, which can wait seconds for a busy disk: the seal gives a torn entry away.
        const OutputFile file(m_folder / (name + std::string(extension)));
        file.resize(0);
        file.write(0, sealOf(name, content));
        file.write(sealBytes, content);
        // Listing the folder for every entry would make a long run cost the square of its steps.
        const std::uint64_t bytes = sealBytes + content.size();
        const std::uint64_t before = m_savedBytes->fetch_add(bytes);
        const std::uint64_t slack = m_sizeLimit / 32 + 1;
        if (before == 0 || before / slack != (before + bytes) / slack) {
            evictOldest(m_folder, m_sizeLimit);
        }
    } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): without the shortcut, we scan again.
    }
}

void ScanStore::scan(const Checkpoint& checkpoint, StatsCache& cache, const Job& job) const
{
    const std::string fingerprint = fingerprintOf(checkpoint);
    const std::string name = "stats-" + fingerprint;
    const std::vector<Tensor>& tensors = checkpoint.tensors;
    if (const auto stored = unpack<std::optional<Stats>>(load(name), tensors.size())) {
        cache.reserve(tensors.size());
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            if (const std::optional<Stats>& stats = (*stored)[i]; stats && tensors[i].isReadable()) {
                cache.insert(tensors[i].values, *stats);
            }
        }
    }
    const std::uint64_t revision = cache.revision();
    scanStats(checkpoint, cache, job);
    if (cache.revision() != revision && !fingerprint.empty()) {
        std::vector<std::optional<Stats>> all;
        all.reserve(tensors.size());
        for (const Tensor& tensor : tensors) {
            job.throwIfStopped();
            all.push_back(cache.find(tensor.values));
        }
        save(name, pack(all));
    }
}

} // namespace wscope
