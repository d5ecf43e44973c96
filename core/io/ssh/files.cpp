#include "core/io/ssh/files.h"

#include "core/io/input_errors.h"
#include "core/io/platform/local_file.h"
#include "core/io/remote/range_cache.h"
#include "core/io/ssh/calls.h"

namespace wscope::ssh {
namespace {

struct FileFacts {
    Entry entry;
    std::string stamp; // empty if it was not looked at
};

struct StatFile {
    static constexpr std::string_view name = "stat";
    using Reply = std::optional<FileFacts>;

    std::string path;
};

struct ListFolder {
    static constexpr std::string_view name = "list";
    using Reply = std::vector<FileFacts>;

    std::string path;
};

struct ReadFile {
    static constexpr std::string_view name = "read";
    using Reply = std::string;

    std::string path;
    std::string stamp;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

std::string localPath(const std::string& path)
{
    return path.starts_with('~') ? normaliseLocation(path) : path;
}

FileFacts factsOf(const std::string& path, Entry entry)
{
    FileFacts facts{std::move(entry)};
    if (!facts.entry.isFolder) {
        // A file that cannot be opened says why when it is read.
        failureOf([&] { facts.stamp = openLocal(path)->stamp(); });
    }
    return facts;
}

StatFile::Reply statFile(const StatFile& call, const Caller&)
{
    const std::optional<Entry> entry = statLocal(localPath(call.path));
    return entry ? std::optional(factsOf(localPath(call.path), *entry)) : std::nullopt;
}

ListFolder::Reply listFiles(const ListFolder& call, const Caller& caller)
{
    // Stamps in the listing spare a round trip for each file.
    constexpr std::size_t mostStamps = 512;
    const std::string folder = localPath(call.path);
    ListFolder::Reply all;
    for (const Entry& entry : listLocal(folder)) {
        caller.job.throwIfStopped();
        all.push_back(all.size() < mostStamps ? factsOf(joinLocation(folder, entry.name), entry) : FileFacts{entry});
    }
    return all;
}

std::string readFile(const ReadFile& call, const Caller&)
{
    const ByteSourcePtr file = openLocal(localPath(call.path));
    if (file->stamp() != call.stamp) {
        throw Error(ErrorKind::Changed, call.path, "the file was changed after it was opened",
                    "open the checkpoint again");
    }
    wire::require(call.size <= largestFrame);
    return readString(*file, call.offset, call.size);
}

class FetchedBytes final : public ByteSource,
                           public remote::RangeOrigin,
                           public std::enable_shared_from_this<FetchedBytes> {
public:
    using Fetch = std::function<std::string(std::uint64_t, std::uint64_t)>;

    FetchedBytes(std::string name, std::uint64_t size, std::string stamp, Fetch fetch)
        : m_name(std::move(name)), m_size(size), m_stamp(std::move(stamp)), m_fetch(std::move(fetch))
    {
    }

    const std::string& name() const override { return m_name; }
    std::uint64_t size() const override { return m_size; }
    std::string stamp() const override { return m_stamp; }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        checkRange(*this, offset, out.size());
        remote::readCached(shared_from_this(), offset, out);
    }

    std::string fetch(remote::ByteRange range) const override
    {
        std::string bytes = m_fetch(range.offset, range.size);
        wire::require(bytes.size() == range.size);
        return bytes;
    }

private:
    std::string m_name;
    std::uint64_t m_size;
    std::string m_stamp;
    Fetch m_fetch;
};

class SshStore final : public remote::Store {
public:
    std::string resolve(const std::string& location) override
    {
        m_facts.clear();
        m_listings.clear();
        const Address address = parseAddress(location);
        std::string resolved = address.host.locationOf(address.path);
        m_facts.set(resolved, ask(address.host, StatFile{address.path}, Job::current().silent()));
        return resolved;
    }

    std::optional<Entry> stat(const std::string& location) override
    {
        const std::optional<FileFacts> facts = factsAt(location);
        return facts ? std::optional(facts->entry) : std::nullopt;
    }

    std::vector<Entry> list(const std::string& location) override
    {
        return m_listings.get(location, [&] {
            const Address address = parseAddress(location);
            std::vector<Entry> entries;
            for (const FileFacts& facts : ask(address.host, ListFolder{address.path}, Job::current().silent())) {
                const std::string& name = facts.entry.name;
                wire::require(!name.empty() && name != "." && name != ".." && name.find('/') == std::string::npos);
                if (facts.entry.isFolder || !facts.stamp.empty()) {
                    m_facts.set(joinLocation(location, name), facts);
                }
                entries.push_back(facts.entry);
            }
            return entries;
        });
    }

    ByteSourcePtr open(const std::string& location) override
    {
        const std::optional<FileFacts> facts = factsAt(location);
        if (!facts || facts->entry.isFolder) {
            throw Error(ErrorKind::Missing, location, "there is no such file", "check the path on that host");
        }
        const auto fetch = [address = parseAddress(location), stamp = facts->stamp](std::uint64_t offset,
                                                                                    std::uint64_t size) {
            return ask(address.host, ReadFile{address.path, stamp, offset, size}, Job::current().silent());
        };
        return fetchedBytes(location, facts->entry.size, facts->stamp, fetch);
    }

private:
    /// Readers try many names, and one listing answers for them all. A folder that cannot be listed says nothing.
    bool isAbsentFromFolder(const std::string& location)
    {
        const std::string name = baseName(location);
        bool isAbsent = false;
        if (parseAddress(location).path.find('/') != std::string::npos && !name.empty() && name != "." &&
            name != "..") {
            failureOf([&] {
                const std::vector<Entry> entries = list(parentOf(location));
                isAbsent = std::ranges::find(entries, name, &Entry::name) == entries.end();
            });
        }
        return isAbsent;
    }

    std::optional<FileFacts> factsAt(const std::string& location)
    {
        if (!m_facts.find(location) && isAbsentFromFolder(location)) {
            return std::nullopt;
        }
        return m_facts.get(location, [&] {
            const Address address = parseAddress(location);
            return ask(address.host, StatFile{address.path}, Job::current().silent());
        });
    }

    remote::Answers<std::optional<FileFacts>> m_facts;
    remote::Answers<std::vector<Entry>> m_listings;
};

} // namespace

remote::Store& store()
{
    static SshStore one;
    return one;
}

void answerFileCalls(Handlers& handlers)
{
    answer(handlers, statFile);
    answer(handlers, listFiles);
    answer(handlers, readFile);
}

ByteSourcePtr fetchedBytes(std::string name, std::uint64_t size, std::string stamp,
                           std::function<std::string(std::uint64_t offset, std::uint64_t size)> fetch)
{
    return std::make_shared<FetchedBytes>(std::move(name), size, std::move(stamp), std::move(fetch));
}

} // namespace wscope::ssh
