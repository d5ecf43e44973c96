#include "core/containers/zip.h"

#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/io/decoded_bytes.h"
#include "core/io/endian.h"
#include "core/io/input_errors.h"

#include <atomic>
#include <fmt/format.h>

namespace wscope {
namespace {

constexpr std::size_t endBytes = 22;
constexpr std::size_t locatorBytes = 20;
constexpr std::size_t end64Bytes = 56;
constexpr std::size_t entryBytes = 46;
constexpr std::uint16_t deflated = 8;
constexpr std::size_t mostRecords = limits::tensorCount + 1000;
constexpr std::uint64_t mostDirectoryBytes = 128 * limits::tensorCount;

template <typename T>
T fieldAt(std::string_view record, std::size_t offset)
{
    return loadLittle<T>(record.data() + offset);
}

/// The stored bytes of one entry. Only the local header says where they start, so it is read on first use.
class Record final : public ByteSource {
public:
    Record(ByteSourcePtr file, const ZipEntry& entry)
        : m_file(std::move(file)), m_headerOffset(entry.headerOffset), m_size(entry.storedSize)
    {
    }

    const std::string& name() const override { return m_file->name(); }
    std::uint64_t size() const override { return m_size; }
    std::string stamp() const override { return m_file->stamp(); }
    void checkUnchanged() const override { m_file->checkUnchanged(); }
    std::uint64_t offsetInFile() const override { return m_file->offsetInFile() + start(); }
    bool prefersSequential() const override { return m_file->prefersSequential(); }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        checkRange(*this, offset, out.size());
        m_file->read(start() + offset, out);
    }

    bool copyByKernel(std::uint64_t offset, std::uint64_t size, int descriptor,
                      std::uint64_t targetOffset) const override
    {
        checkRange(*this, offset, size);
        return m_file->copyByKernel(start() + offset, size, descriptor, targetOffset);
    }

private:
    std::uint64_t start() const
    {
        if (m_start == 0) {
            const std::string header = readString(*m_file, m_headerOffset, zip::localHeaderBytes);
            if (!header.starts_with(zip::localSignature)) {
                throw malformed(name(), fmt::format("there is no zip record at byte {}, where the directory puts one",
                                                    formatInteger(m_file->offsetInFile() + m_headerOffset)));
            }
            m_start = m_headerOffset + zip::localHeaderBytes + fieldAt<std::uint16_t>(header, 26) +
                      fieldAt<std::uint16_t>(header, 28);
        }
        return m_start;
    }

    ByteSourcePtr m_file;
    std::uint64_t m_headerOffset;
    std::uint64_t m_size;
    mutable std::atomic<std::uint64_t> m_start = 0;
};

/// The directory named by the end record at `tail[end]`, if that is really the file's own end record.
std::optional<std::string> directoryFrom(const ByteSource& file, std::string_view tail, std::size_t end)
{
    std::uint64_t size = fieldAt<std::uint32_t>(tail, end + 12);
    std::uint64_t offset = fieldAt<std::uint32_t>(tail, end + 16);
    std::uint64_t directoryEnd = file.size() - tail.size() + end;
    if (end >= locatorBytes && tail.substr(end - locatorBytes).starts_with(zip::locatorSignature)) {
        const auto end64 = fieldAt<std::uint64_t>(tail, end - locatorBytes + 8);
        const bool adjacent = end >= locatorBytes + end64Bytes && end64 == directoryEnd - locatorBytes - end64Bytes;
        const std::string_view record = adjacent ? tail.substr(end - locatorBytes - end64Bytes) : "";
        if (!record.starts_with(zip::end64Signature)) {
            return std::nullopt;
        }
        size = fieldAt<std::uint64_t>(record, 40);
        offset = fieldAt<std::uint64_t>(record, 48);
        directoryEnd = end64;
    }
    if (size > directoryEnd || offset != directoryEnd - size) {
        return std::nullopt;
    }
    if (size > mostDirectoryBytes) {
        throw pastLimit(file.name(), "bytes in a zip directory", mostDirectoryBytes);
    }
    const std::uint64_t tailStart = file.size() - tail.size();
    return offset >= tailStart ? std::string(tail.substr(offset - tailStart, size)) : readString(file, offset, size);
}

std::string readDirectory(const ByteSource& file)
{
    // The end record is the last thing in the file, unless a comment of up to 64 KiB follows it.
    for (const std::uint64_t wanted : {768, 66'000}) {
        const std::uint64_t size = std::min(wanted, file.size());
        const std::string tail = readString(file, file.size() - size, size);
        for (std::size_t end = tail.size() < endBytes ? 0 : tail.size() - endBytes + 1; end-- > 0;) {
            if (std::string_view(tail).substr(end).starts_with(zip::endSignature)) {
                if (std::optional<std::string> directory = directoryFrom(file, tail, end)) {
                    return std::move(*directory);
                }
            }
        }
    }
    throw Error(ErrorKind::Truncated, file.name(),
                fmt::format("the file is truncated: its zip archive stops after {}, before its directory",
                            countOf(file.size(), "byte")),
                "the save or download did not finish, so copy, download or save it again");
}

void applyZip64(ZipEntry& entry, std::string_view extra)
{
    while (extra.size() >= 4) {
        std::string_view data = extra.substr(4, fieldAt<std::uint16_t>(extra, 2));
        const bool isZip64 = fieldAt<std::uint16_t>(extra, 0) == 1;
        extra.remove_prefix(4 + data.size());
        for (std::uint64_t* field : {&entry.size, &entry.storedSize, &entry.headerOffset}) {
            if (isZip64 && *field == zip::seeZip64 && data.size() >= 8) {
                *field = fieldAt<std::uint64_t>(data, 0);
                data.remove_prefix(8);
            }
        }
    }
}

/// Moves `rest` past the entry.
ZipEntry nextEntry(std::string_view& rest, const ByteSource& file)
{
    const bool hasFixedPart = rest.size() >= entryBytes && rest.starts_with(zip::entrySignature);
    const std::size_t nameBytes = hasFixedPart ? fieldAt<std::uint16_t>(rest, 28) : 0;
    const std::size_t extraBytes = hasFixedPart ? fieldAt<std::uint16_t>(rest, 30) : 0;
    const std::size_t total =
        entryBytes + nameBytes + extraBytes + (hasFixedPart ? fieldAt<std::uint16_t>(rest, 32) : 0);
    if (!hasFixedPart || total > rest.size()) {
        throw malformed(file.name(), "its zip directory is corrupt");
    }
    ZipEntry entry{.name = rest.substr(entryBytes, nameBytes),
                   .headerOffset = fieldAt<std::uint32_t>(rest, 42),
                   .storedSize = fieldAt<std::uint32_t>(rest, 20),
                   .size = fieldAt<std::uint32_t>(rest, 24),
                   .method = fieldAt<std::uint16_t>(rest, 10),
                   .encrypted = (fieldAt<std::uint16_t>(rest, 8) & 1U) != 0};
    applyZip64(entry, rest.substr(entryBytes + nameBytes, extraBytes));
    if (entry.headerOffset > file.size() || entry.storedSize > file.size() - entry.headerOffset) {
        throw malformed(file.name(), fmt::format("the zip record {} lies outside the file", inQuotes(entry.name)));
    }
    rest.remove_prefix(total);
    return entry;
}

} // namespace

ZipArchive::ZipArchive(ByteSourcePtr file) : m_file(std::move(file)), m_directory(readDirectory(*m_file))
{
    for (std::string_view rest = m_directory; !rest.empty();) {
        if (m_entries.size() == mostRecords) {
            throw pastLimit(m_file->name(), "records in a zip archive", mostRecords);
        }
        m_entries.push_back(nextEntry(rest, *m_file));
    }

    m_positions.reserve(m_entries.size());
    for (std::size_t i = 0; i < m_entries.size(); ++i) {
        m_positions[m_entries[i].name] = i;
    }
}

bool ZipArchive::recognises(std::string_view head)
{
    return head.starts_with(zip::localSignature) || head.starts_with(zip::endSignature);
}

const ZipEntry* ZipArchive::find(std::string_view name, std::size_t likelyPosition) const
{
    const bool namesAreDistinct = m_positions.size() == m_entries.size();
    if (namesAreDistinct && likelyPosition < m_entries.size() && m_entries[likelyPosition].name == name) {
        return &m_entries[likelyPosition];
    }
    const std::size_t* position = m_positions.find(name);
    return position == nullptr ? nullptr : &m_entries[*position];
}

ByteSourcePtr ZipArchive::open(const ZipEntry& entry) const
{
    if (entry.encrypted || (entry.method != 0 && entry.method != deflated)) {
        throw Error(ErrorKind::Unsupported, m_file->name(),
                    fmt::format("the zip record {} is {}", inQuotes(entry.name),
                                entry.encrypted ? "encrypted" : fmt::format("compressed by method {}", entry.method)),
                    "repack the archive with no compression, or with deflate");
    }
    constexpr std::uint64_t bestDeflateRatio = 1032;
    if (entry.method == deflated ? entry.size / bestDeflateRatio > entry.storedSize : entry.size != entry.storedSize) {
        throw malformed(m_file->name(), fmt::format("the zip record {} has an impossible size", inQuotes(entry.name)));
    }
    ByteSourcePtr stored = std::make_shared<Record>(m_file, entry);
    return entry.method == deflated ? decodedBytes(std::move(stored), StreamCoding::Deflate, entry.size) : stored;
}

} // namespace wscope
