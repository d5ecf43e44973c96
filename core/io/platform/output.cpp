#include "core/io/platform/output.h"

#include "core/base/error.h"
#include "core/base/scratch.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace wscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throwSystemError(const fs::path& path, std::string_view action)
{
    const int code = errno;
    const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    throw Error(ErrorKind::Io, path.string(),
                fmt::format("cannot {} it ({})", action, std::generic_category().message(code)),
                full ? "free some space, or write to another disk" : "check that its folder exists and can be written");
}

} // namespace

OutputFile::OutputFile(fs::path path)
    : m_path(std::move(path)), m_descriptor(::open(m_path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666))
{
    if (m_descriptor < 0) {
        throwSystemError(m_path, "create");
    }
}

OutputFile::~OutputFile()
{
    if (m_descriptor >= 0) {
        ::close(m_descriptor);
    }
}

void OutputFile::close()
{
    if (::close(std::exchange(m_descriptor, -1)) != 0 && errno != EINTR) {
        throwSystemError(m_path, "write");
    }
}

void OutputFile::forgetCachedPages() const
{
#ifdef POSIX_FADV_DONTNEED
    ::posix_fadvise(m_descriptor, 0, 0, POSIX_FADV_DONTNEED);
#endif
}

void OutputFile::resize(std::uint64_t size) const
{
    if (::ftruncate(m_descriptor, static_cast<off_t>(size)) != 0) {
        throwSystemError(m_path, "write");
    }
}

void OutputFile::write(std::uint64_t offset, std::span<const std::byte> bytes) const
{
    while (!bytes.empty()) {
        const ssize_t written = ::pwrite(m_descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0 && errno != EINTR) {
            throwSystemError(m_path, "write");
        }
        const auto done = static_cast<std::size_t>(std::max<ssize_t>(written, 0));
        bytes = bytes.subspan(done);
        offset += done;
    }
}

void OutputFile::write(std::uint64_t offset, std::string_view text) const
{
    write(offset, std::as_bytes(std::span(text)));
}

void OutputFile::copy(std::uint64_t offset, const ByteSource& source, std::uint64_t sourceOffset,
                      std::uint64_t size) const
{
    if (source.copyByKernel(sourceOffset, size, m_descriptor, offset)) {
        return;
    }
    const Scratch buffer(std::min<std::uint64_t>(size, 1 << 20));
    for (std::uint64_t done = 0; done < size; done += buffer.bytes().size()) {
        const std::span<std::byte> part =
            buffer.bytes().first(std::min<std::uint64_t>(buffer.bytes().size(), size - done));
        source.read(sourceOffset + done, part);
        write(offset + done, part);
    }
}

void OutputFile::startWriteBack([[maybe_unused]] std::uint64_t offset, [[maybe_unused]] std::uint64_t size) const
{
#ifdef __linux__
    // Only a hint: a failure to write shows in flush().
    ::sync_file_range(m_descriptor, static_cast<off_t>(offset), static_cast<off_t>(size), SYNC_FILE_RANGE_WRITE);
#endif
}

void OutputFile::flush() const
{
    if (::fsync(m_descriptor) != 0 && errno != EINVAL) {
        throwSystemError(m_path, "write");
    }
}

bool OutputFile::tryLock(bool shared) const
{
    // Some cluster file systems have no locks; they must not stop an export.
    return ::flock(m_descriptor, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void flushFolder(const fs::path& folder)
{
    const int descriptor = ::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        ::fsync(descriptor); // Not every file system can.
        ::close(descriptor);
    }
}

bool exchangePaths([[maybe_unused]] const fs::path& a, [[maybe_unused]] const fs::path& b)
{
#ifdef __linux__
    return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#else
    return false;
#endif
}

bool canBeReplaced(const fs::path& folder)
{
    struct stat own{};
    struct stat parent{};
    return ::stat(folder.c_str(), &own) == 0 && ::stat(folder.parent_path().c_str(), &parent) == 0 &&
           own.st_dev == parent.st_dev && ::access(folder.parent_path().c_str(), W_OK) == 0;
}

std::optional<std::uint64_t> freeSpaceAt(const fs::path& path)
{
    std::error_code error;
    fs::path folder = fs::absolute(path, error);
    while (folder.has_relative_path() && !fs::is_directory(folder, error)) {
        folder = folder.parent_path();
    }
    const fs::space_info space = fs::space(folder, error);
    return error || space.capacity == 0 ? std::nullopt : std::optional(space.available);
}

void writeFileAtomically(const fs::path& path, std::string_view content)
{
    static std::atomic<unsigned> serial = 0;
    const fs::path staged = path.parent_path() / fmt::format(".wscope-{}-{}.tmp", ::getpid(), serial++);
    std::error_code error;
    try {
        const OutputFile file(staged);
        file.resize(0);
        file.write(0, content);
        file.flush();
        if (::rename(staged.c_str(), path.c_str()) != 0) {
            throwSystemError(path, "replace");
        }
    } catch (const Error& failure) {
        fs::remove(staged, error);
        throw Error(failure.kind(), path.string(), failure.cause(), failure.remedy());
    }
}

} // namespace wscope
