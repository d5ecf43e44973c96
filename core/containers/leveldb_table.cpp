#include "core/containers/leveldb_table.h"

#include "core/base/crc32c.h"
#include "core/containers/allowance.h"
#include "core/containers/protobuf.h"

#include <snappy.h>

namespace wscope {
namespace {

constexpr std::string_view magic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr std::uint64_t footerBytes = 48;
constexpr std::uint64_t trailerBytes = 5; // the kind of compression, and a checksum

class TableReader {
public:
    explicit TableReader(const ByteSource& file) : m_file(file), m_allowance(file.name()) {}

    std::map<std::string, std::string> read()
    {
        ByteReader footer(m_file, m_file.size() - footerBytes);
        number(footer); // The first handle is that of the filters, which only speed up a search.
        number(footer);
        std::map<std::string, std::string> entries;
        visitBlock(footer, [&](const std::string&, std::string_view handle) {
            const ByteSourcePtr bytes = bytesInMemory(m_file.name(), std::string(handle));
            ByteReader reader(*bytes);
            visitBlock(reader, [&](const std::string& key, std::string_view value) { entries.emplace(key, value); });
        });
        return entries;
    }

private:
    std::uint64_t number(ByteReader& reader) const { return protobuf::readVarint(reader, m_file.name()); }

    std::string blockAt(ByteReader& handle)
    {
        const std::uint64_t offset = number(handle);
        const std::uint64_t size = number(handle);
        checkRange(m_file, offset, size);
        m_allowance.spend(size);
        std::string block = readString(m_file, offset, size + trailerBytes);
        if (maskedCrc32c(std::string_view(block).substr(0, size + 1)) != loadLittle<std::uint32_t>(&block[size + 1])) {
            throw malformed(m_file.name(), "a block of the index does not match its checksum");
        }
        const char compression = block[size];
        block.resize(size);
        if (compression == 0) {
            return block;
        }
        std::size_t unpackedSize = 0;
        std::string unpacked;
        if (compression == 1 && snappy::IsValidCompressedBuffer(block.data(), size) &&
            snappy::GetUncompressedLength(block.data(), size, &unpackedSize)) {
            m_allowance.spend(unpackedSize);
            if (snappy::Uncompress(block.data(), size, &unpacked)) {
                return unpacked;
            }
        }
        throw malformed(m_file.name(), "a block of the index is neither plain nor valid Snappy");
    }

    void visitBlock(ByteReader& handle, const std::function<void(const std::string&, std::string_view)>& visit)
    {
        std::string block = blockAt(handle);
        const std::uint64_t restarts = block.size() < 4 ? 0 : loadLittle<std::uint32_t>(&block[block.size() - 4]);
        if (4 * (restarts + 1) > block.size()) {
            throw malformed(m_file.name(), "a block of the index is too short");
        }
        block.resize(block.size() - 4 * (restarts + 1));
        const ByteSourcePtr bytes = bytesInMemory(m_file.name(), std::move(block));
        std::string key;
        for (ByteReader reader(*bytes); reader.remaining() > 0;) {
            const std::uint64_t shared = number(reader);
            const std::uint64_t added = number(reader);
            const std::uint64_t valueBytes = number(reader);
            if (shared > key.size()) {
                throw malformed(m_file.name(), "a key of the index shares more than the one before it has");
            }
            key.resize(shared);
            key += reader.take(added);
            m_allowance.spend(key.size() + 256);
            visit(key, reader.take(valueBytes));
        }
    }

    const ByteSource& m_file;
    Allowance m_allowance;
};

} // namespace

bool isLevelDbTable(const ByteSource& file)
{
    return file.size() >= footerBytes && readString(file, file.size() - magic.size(), magic.size()) == magic;
}

std::map<std::string, std::string> readLevelDbTable(const ByteSource& file)
{
    if (!isLevelDbTable(file)) {
        throw Error(ErrorKind::Truncated, file.name(), "the index is truncated: it lacks its last bytes",
                    "copy or download it again");
    }
    return TableReader(file).read();
}

} // namespace wscope
