#include "core/containers/ocdbt.h"

#include "core/base/crc32c.h"
#include "core/containers/allowance.h"
#include "core/containers/protobuf.h"
#include "core/io/decoded_bytes.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::ocdbt {
namespace {

constexpr std::string_view manifestMagic = "\x0C\xDB\x3A\x2A";
constexpr std::string_view nodeMagic = "\x0C\xDB\x20\xDE";
constexpr std::uint64_t envelopeBytes = 18; // magic, length, version, compression and checksum

using Column = std::vector<std::uint64_t>;

struct DataFile {
    std::string path;
    std::size_t baseLength = 0; // how much of the path a node in this file passes on to its own table
};

/// The content of the manifest or of a node.
class Body {
public:
    Body(const ByteSource& file, std::uint64_t offset, std::uint64_t size, std::string_view magic, Allowance& allowance)
        : m_allowance(allowance), m_bytes(unwrap(file, offset, size, magic)), m_reader(*m_bytes)
    {
    }

    const std::string& where() const { return m_bytes->name(); }
    std::uint64_t number() { return protobuf::readVarint(m_reader, where()); }
    std::string_view take(std::uint64_t count) { return m_reader.take(count); }

    Column column(std::uint64_t count)
    {
        require(count <= m_reader.remaining());
        m_allowance.spend(count * sizeof(std::uint64_t));
        Column values(count);
        std::ranges::generate(values, [&] { return number(); });
        return values;
    }

    /// How many bytes each of `count` texts shares with the one before it.
    Column sharedColumn(std::uint64_t count)
    {
        Column shared = column(count == 0 ? 0 : count - 1);
        shared.insert(shared.begin(), 0);
        return shared;
    }

    std::vector<std::string> texts(const Column& shared, const Column& suffixLengths)
    {
        std::vector<std::string> all;
        std::string text;
        for (std::size_t i = 0; i < suffixLengths.size(); ++i) {
            require(shared[i] <= text.size());
            text.resize(shared[i]);
            text += take(suffixLengths[i]);
            m_allowance.spend(text.size() + sizeof(std::string));
            all.push_back(text);
        }
        return all;
    }

    std::vector<DataFile> fileTable(const std::string& inherited)
    {
        const std::uint64_t count = number();
        const Column shared = sharedColumn(count);
        const Column suffixLengths = column(count);
        const Column baseLengths = column(count);
        std::vector<DataFile> files;
        for (const std::string& path : texts(shared, suffixLengths)) {
            require(baseLengths[files.size()] <= path.size());
            m_allowance.spend(inherited.size() + sizeof(DataFile));
            files.push_back({inherited + path, inherited.size() + baseLengths[files.size()]});
        }
        return files;
    }

    void require(bool isSound) const
    {
        if (!isSound) {
            throw malformed(where(), "its OCDBT index contradicts itself");
        }
    }

private:
    ByteSourcePtr unwrap(const ByteSource& file, std::uint64_t offset, std::uint64_t size, std::string_view magic)
    {
        checkRange(file, offset, std::max(size, envelopeBytes));
        m_allowance.spend(size + 4096);
        const std::string whole = readString(file, offset, size);
        if (size < envelopeBytes || !whole.starts_with(magic)) {
            throw malformed(file.name(), "it does not hold the OCDBT index that it should");
        }
        checkRange(file, offset, loadLittle<std::uint64_t>(&whole[4]));
        if (crc32c(std::string_view(whole).substr(0, size - 4)) != loadLittle<std::uint32_t>(&whole[size - 4])) {
            throw malformed(file.name(), "its OCDBT index does not match its checksum");
        }
        if (whole[12] != 0 || (whole[13] != 0 && whole[13] != 1)) {
            throw Error(ErrorKind::Unsupported, file.name(), "it has a later version or compression of OCDBT",
                        "restore it with Orbax, and save it with use_ocdbt=False");
        }
        ByteSourcePtr body = bytesInMemory(file.name(), whole.substr(14, size - envelopeBytes));
        if (whole[13] == 1) {
            body = decodedBytes(body, StreamCoding::Zstandard, std::nullopt, m_allowance.remaining());
            m_allowance.spend(body->size());
        }
        return body;
    }

    Allowance& m_allowance;
    ByteSourcePtr m_bytes;
    ByteReader m_reader;
};

class IndexReader {
public:
    IndexReader(const ByteSource& manifest, const std::function<ByteSourcePtr(const std::string&)>& openFile)
        : m_manifest(manifest), m_openFile(openFile), m_allowance(manifest.name())
    {
    }

    Index read() &&
    {
        Body body(m_manifest, 0, m_manifest.size(), manifestMagic, m_allowance);
        skipSettings(body);
        const std::vector<DataFile> files = body.fileTable({});
        const std::uint64_t versions = body.number();
        body.require(versions > 0);
        body.column(versions); // their generations
        const auto height = static_cast<std::uint8_t>(body.take(versions).back());
        const std::uint64_t file = body.column(versions).back();
        const std::uint64_t offset = body.column(versions).back();
        const std::uint64_t size = body.column(versions).back();
        if (size != UINT64_MAX) {
            body.require(file < files.size());
            readNode(files[file], offset, size, height, {});
        }
        return std::move(m_index);
    }

private:
    static void skipSettings(Body& body)
    {
        body.take(16); // the UUID
        if (body.number() != 0) {
            throw Error(ErrorKind::Unsupported, body.where(), "it keeps its versions in numbered manifests",
                        "restore it with Orbax, and save it again");
        }
        body.column(2); // the largest inline value, and the largest node
        body.take(1);   // the arity of the tree of versions
        if (body.number() == 1) {
            body.take(4); // the level of compression
        }
    }

    void readNode(const DataFile& file, std::uint64_t offset, std::uint64_t size, int height, const std::string& prefix)
    {
        Body body(*m_openFile(file.path), offset, size, nodeMagic, m_allowance);
        // Heights that fall by one rule out cycles.
        body.require(static_cast<std::uint8_t>(body.take(1).front()) == height);
        const std::vector<DataFile> files = body.fileTable(file.path.substr(0, file.baseLength));
        const std::uint64_t count = body.number();
        const Column shared = body.sharedColumn(count);
        const Column suffixLengths = body.column(count);
        if (height == 0) {
            readLeaf(body, files, body.texts(shared, suffixLengths), prefix);
            return;
        }
        const Column commonLengths = body.column(count);
        const std::vector<std::string> keys = body.texts(shared, suffixLengths);
        const Column childFiles = body.column(count);
        const Column offsets = body.column(count);
        const Column sizes = body.column(count);
        for (std::size_t i = 0; i < count; ++i) {
            body.require(childFiles[i] < files.size() && commonLengths[i] <= keys[i].size());
            m_allowance.spend(prefix.size());
            readNode(files[childFiles[i]], offsets[i], sizes[i], height - 1,
                     prefix + keys[i].substr(0, commonLengths[i]));
        }
    }

    void readLeaf(Body& body, const std::vector<DataFile>& files, const std::vector<std::string>& keys,
                  const std::string& prefix)
    {
        const Column sizes = body.column(keys.size());
        const Column kinds = body.column(keys.size());
        const Column valueFiles = body.column(std::ranges::count(kinds, 1U));
        const Column offsets = body.column(valueFiles.size());
        for (std::size_t i = 0, outside = 0; i < keys.size(); ++i) {
            m_allowance.spend(prefix.size() + sizeof(StoredValue) + 64);
            StoredValue value{.size = sizes[i]};
            if (kinds[i] == 0) {
                value.content = body.take(sizes[i]);
            } else {
                body.require(kinds[i] == 1 && valueFiles[outside] < files.size());
                value.file = numberOf(files[valueFiles[outside]].path);
                value.offset = offsets[outside++];
            }
            m_index.values.emplace(prefix + keys[i], std::move(value));
        }
    }

    std::uint32_t numberOf(const std::string& path)
    {
        const auto [place, isNew] = m_fileNumbers.try_emplace(path, m_index.files.size());
        if (isNew) {
            m_index.files.push_back(path);
        }
        return place->second;
    }

    const ByteSource& m_manifest;
    const std::function<ByteSourcePtr(const std::string&)>& m_openFile;
    Allowance m_allowance;
    Index m_index;
    std::map<std::string, std::uint32_t> m_fileNumbers;
};

} // namespace

Index readIndex(const ByteSource& manifest, const std::function<ByteSourcePtr(const std::string&)>& openFile)
{
    return IndexReader(manifest, openFile).read();
}

} // namespace wscope::ocdbt
