#include "core/io/platform/local_file.h"

#include "core/base/error.h"
#include "core/base/storage_pace.h"
#include "core/io/platform/descriptor_pool.h"

#include <cerrno>
#include <filesystem>
#include <fmt/format.h>
#include <mutex>
#include <sys/stat.h>
#include <unistd.h>

namespace wscope {
namespace {

using Status = struct stat;
using Time = std::pair<std::int64_t, std::int64_t>;

struct Times {
    Time content;
    Time inode;
};

Times timesOf(const Status& status)
{
#ifdef __APPLE__
    return {{status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec},
            {status.st_ctimespec.tv_sec, status.st_ctimespec.tv_nsec}};
#else
    return {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
#endif
}

bool sameContent(const Status& then, const Status& now)
{
    // The inode's time exposes a rewrite that restored the modification time, but chmod and ln move it too.
    const bool explained = then.st_nlink != now.st_nlink || then.st_mode != now.st_mode || then.st_uid != now.st_uid ||
                           then.st_gid != now.st_gid;
    return then.st_ino == now.st_ino && then.st_size == now.st_size && (now.st_nlink > 0) == (then.st_nlink > 0) &&
           timesOf(then).content == timesOf(now).content && (explained || timesOf(then).inode == timesOf(now).inode);
}

Error systemError(const std::string& path, int code)
{
    if (code != ENOENT && code != ENOTDIR) {
        return {ErrorKind::Io, path, "cannot be read: " + std::generic_category().message(code),
                "check its permissions and the disk that it is on"};
    }
    std::error_code notALink;
    const std::filesystem::path target = std::filesystem::read_symlink(path, notALink);
    if (!notALink) {
        return {ErrorKind::Missing, path, fmt::format("it is a link to {}, which is missing", target.string()),
                "download it again, or copy the folder with its links followed (cp -L)"};
    }
    return {ErrorKind::Missing, path, "the file is missing", "check the path, or copy or download it again"};
}

class LocalFile final : public ByteSource {
public:
    LocalFile(std::string name, const Status& status)
        : m_name(std::move(name)), m_absolutePath(std::filesystem::absolute(m_name).string()), m_status(status)
    {
    }

    ~LocalFile() override
    {
        if (const DescriptorPtr descriptor = m_descriptor.lock()) {
            closePooled(descriptor);
        }
    }

    const std::string& name() const override { return m_name; }
    std::uint64_t size() const override { return m_status.st_size; }
    bool isLocalFile() const override { return true; }

    std::string stamp() const override
    {
        const Time modified = timesOf(m_status).content;
        return fmt::format("{}@{}.{:09}", size(), modified.first, modified.second);
    }

    void checkUnchanged() const override
    {
        Status now{};
        if (::stat(m_absolutePath.c_str(), &now) != 0) {
            throw changed("removed");
        }
        compareWith(now);
    }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        readRuns({.offset = offset, .length = out.size(), .count = 1}, out.data());
    }

    void readRuns(const Runs& runs, std::byte* out) const override
    {
        checkRange(*this, runs.offset, runs.span());
        const TimedRead timed(runs.span());
        const DescriptorPtr file = descriptor();
        for (std::uint64_t i = 0; i < runs.count; ++i) {
            fill(*file, runs.offset + i * runs.stride, {out + i * runs.outStride, runs.length});
        }
        confirmRead(*file);
    }

#ifdef __linux__
    bool copyByKernel(std::uint64_t offset, std::uint64_t size, int target, std::uint64_t targetOffset) const override
    {
        checkRange(*this, offset, size);
        const DescriptorPtr file = descriptor();
        auto from = static_cast<off64_t>(offset);
        auto to = static_cast<off64_t>(targetOffset);
        while (size > 0) {
            const ssize_t count = ::copy_file_range(file->number(), &from, target, &to, size, 0);
            if (count <= 0) {
                return false; // The caller's own reads and writes will tell which side is at fault, if either is.
            }
            size -= count;
        }
        confirmRead(*file);
        return true;
    }
#endif

private:
    void fill(const Descriptor& file, std::uint64_t offset, std::span<std::byte> out) const
    {
        while (!out.empty()) {
            const ssize_t count = ::pread(file.number(), out.data(), out.size(), static_cast<off_t>(offset));
            if (count == 0) {
                throw changed("truncated");
            }
            if (count < 0 && errno != EINTR) {
                throw errno == ESTALE ? changed("removed") : systemError(m_name, errno);
            }
            offset += std::max<ssize_t>(count, 0);
            out = out.subspan(std::max<ssize_t>(count, 0));
        }
    }

    Error changed(std::string_view how) const
    {
        return {ErrorKind::Changed, m_name, fmt::format("the file was {} after it was opened", how),
                "open the checkpoint again"};
    }

    void compareWith(const Status& now) const
    {
        if (sameContent(m_status, now)) {
            return;
        }
        if (now.st_nlink == 0) {
            throw changed("removed or replaced");
        }
        if (now.st_ino != m_status.st_ino) {
            throw changed("replaced");
        }
        throw changed(now.st_size < m_status.st_size ? "truncated" : "changed");
    }

    /// A writer stamps the file before its data shows, so an unchanged stamp after a read vouches for that read.
    void confirmRead(const Descriptor& file) const
    {
        Status now{};
        if (::fstat(file.number(), &now) != 0) {
            throw changed("removed");
        }
        compareWith(now);
    }

    DescriptorPtr descriptor() const
    {
        const std::scoped_lock lock(m_mutex);
        DescriptorPtr file = m_descriptor.lock();
        if (!file) {
            file = openPooled(m_absolutePath);
            if (!file) {
                throw errno == ENOENT ? changed("removed") : systemError(m_name, errno);
            }
            m_descriptor = file;
        }
        return file;
    }

    std::string m_name;
    std::string m_absolutePath; // The working directory may change before the file is reopened.
    Status m_status;
    mutable std::mutex m_mutex;
    mutable std::weak_ptr<const Descriptor> m_descriptor;
};

} // namespace

std::optional<Entry> statLocal(const std::string& path)
{
    Status status{};
    if (::stat(path.c_str(), &status) == 0) {
        const bool isFolder = S_ISDIR(status.st_mode);
        return Entry{baseName(path), isFolder, isFolder ? 0 : static_cast<std::uint64_t>(status.st_size)};
    }
    const int code = errno;
    if (::lstat(path.c_str(), &status) == 0) {
        return Entry{.name = baseName(path)}; // A broken link, which opening will explain.
    }
    if (code == EACCES || code == EIO) {
        throw systemError(path, code);
    }
    return std::nullopt;
}

std::vector<Entry> listLocal(const std::string& path)
{
    std::vector<Entry> entries;
    std::error_code failure;
    for (std::filesystem::directory_iterator item(path, failure), end; !failure && item != end;
         item.increment(failure)) {
        if (std::optional<Entry> entry = statLocal(item->path().string())) {
            entries.push_back(std::move(*entry));
        }
    }
    if (failure) {
        throw systemError(path, failure.value());
    }
    return entries;
}

std::string identityOfLocal(const std::string& path)
{
    Status status{};
    if (::stat(path.c_str(), &status) != 0) {
        return path;
    }
    const Time changed = timesOf(status).inode;
    return fmt::format("{}:{}@{}.{:09}", status.st_dev, status.st_ino, changed.first, changed.second);
}

ByteSourcePtr openLocal(const std::string& path)
{
    Status status{};
    if (::stat(path.c_str(), &status) != 0) {
        throw systemError(path, errno);
    }
    if (!S_ISREG(status.st_mode)) {
        throw Error(ErrorKind::Invalid, path,
                    S_ISDIR(status.st_mode) ? "it is a folder, where a file should be" : "it is a pipe or a device",
                    "use an ordinary file");
    }
    return std::make_shared<LocalFile>(path, status);
}

} // namespace wscope
