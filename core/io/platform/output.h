#pragma once

#include "core/io/byte_source.h"

#include <filesystem>
#include <optional>
#include <string_view>

namespace wscope {

/// A local file open for positioned writes from any thread. It never follows a link.
class OutputFile {
public:
    /// Creates the file if need be and keeps what it holds.
    explicit OutputFile(std::filesystem::path path);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void resize(std::uint64_t size) const;
    void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
    void write(std::uint64_t offset, std::string_view text) const;
    /// By the kernel where it can, and else through a buffer.
    void copy(std::uint64_t offset, const ByteSource& source, std::uint64_t sourceOffset, std::uint64_t size) const;
    /// Has the system start writing a range to disk, so that the last flush is short.
    void startWriteBack(std::uint64_t offset, std::uint64_t size) const;
    void flush() const;
    /// Drops flushed pages from memory, so that the next read comes from the disk.
    void forgetCachedPages() const;
    /// Network file systems report a failed write only here.
    void close();
    /// False if another process holds the lock in a way that excludes this one. It ends when the file is closed.
    bool tryLock(bool shared) const;

private:
    std::filesystem::path m_path;
    int m_descriptor;
};

/// Makes the names in a folder durable.
void flushFolder(const std::filesystem::path& folder);
/// Swaps two files or folders in one step. False where the system cannot.
bool exchangePaths(const std::filesystem::path& a, const std::filesystem::path& b);
/// False for a mount point, or where the folder above cannot be written.
bool canBeReplaced(const std::filesystem::path& folder);
/// On the file system of the nearest folder that exists.
std::optional<std::uint64_t> freeSpaceAt(const std::filesystem::path& path);
/// Replaces the file, or a link of that name, only once the new content is on disk.
void writeFileAtomically(const std::filesystem::path& path, std::string_view content);

} // namespace wscope
