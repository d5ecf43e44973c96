#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/containers/leveldb_table.h"
#include "core/containers/protobuf.h"
#include "core/formats/opening/tree_path.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/tensor/views.h"

#include <fmt/format.h>
#include <map>

namespace wscope::tensorflow {
namespace {

using protobuf::Field;

constexpr std::uint64_t stringType = 7;
constexpr std::string_view valueSuffix = "/.ATTRIBUTES/VARIABLE_VALUE";
constexpr std::uint64_t wholeAxis = UINT64_MAX;

DType dtypeNumbered(std::uint64_t number)
{
    using enum DType;
    static const std::map<std::uint64_t, DType> dtypes{
        {1, Float32},     {2, Float64},     {3, Int32},           {4, UInt8},           {5, Int16},
        {6, Int8},        {8, Complex64},   {9, Int64},           {10, Bool},           {14, BFloat16},
        {17, UInt16},     {18, Complex128}, {19, Float16},        {22, UInt32},         {23, UInt64},
        {24, Float8E5M2}, {25, Float8E4M3}, {26, Float8E4M3Fnuz}, {28, Float8E5M2Fnuz},
    };
    const auto found = dtypes.find(number);
    return found == dtypes.end() ? Unknown : found->second;
}

struct Slice {
    Shape starts;
    Shape lengths;
};

struct BundleEntry {
    std::uint64_t type = 0;
    Shape shape;
    std::uint64_t file = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::vector<Slice> slices;
};

Slice sliceIn(protobuf::Reader& reader, const Field& message)
{
    Slice slice;
    reader.visit(message, [&](const Field& extent) {
        slice.starts.push_back(0);
        slice.lengths.push_back(wholeAxis);
        reader.visit(extent, [&](const Field& field) {
            (field.number == 1 ? slice.starts : slice.lengths).back() = field.integer;
        });
    });
    return slice;
}

Shape shapeIn(protobuf::Reader& reader, const Field& message)
{
    Shape shape;
    reader.visit(message, [&](const Field& dimension) {
        if (dimension.number == 2) {
            shape.push_back(0);
            reader.visit(dimension,
                         [&](const Field& field) { shape.back() = field.number == 1 ? field.integer : shape.back(); });
        }
    });
    return shape;
}

BundleEntry parseEntry(const std::string& where, const std::string& message)
{
    constexpr std::size_t largestEntry = 4 << 20;
    if (message.size() > largestEntry) {
        throw pastLimit(where, "bytes in an entry of the index", largestEntry);
    }
    const ByteSourcePtr bytes = bytesInMemory(where, message);
    protobuf::Reader reader(*bytes);
    BundleEntry entry;
    reader.visit([&](const Field& field) {
        switch (field.number) {
        case 1:
            entry.type = field.integer;
            break;
        case 2:
            entry.shape = shapeIn(reader, field);
            break;
        case 3:
            entry.file = field.integer;
            break;
        case 4:
            entry.offset = field.integer;
            break;
        case 5:
            entry.size = field.integer;
            break;
        case 7:
            entry.slices.push_back(sliceIn(reader, field));
            break;
        default:
            break;
        }
    });
    return entry;
}

/// TensorFlow's OrderedCode: the fewest n bytes that hold the number in 7n bits, with the top n bits flipped.
void appendOrdered(std::string& out, std::int64_t number)
{
    const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
    const std::size_t bytes = std::bit_width(magnitude) / 7 + 1;
    std::string code;
    for (std::size_t i = bytes; i-- > 0;) {
        code += static_cast<char>(number >> std::min<std::size_t>(8 * i, 63));
    }
    for (std::size_t bit = 0; bit < bytes; ++bit) {
        code[bit / 8] = static_cast<char>(code[bit / 8] ^ (0x80 >> bit % 8));
    }
    out += code;
}

std::string keyOfSlice(const std::string& name, const Slice& slice)
{
    std::string key = '\0' + name + '\0' + '\1';
    key += slice.starts.empty() ? std::string(1, '\0') : std::string{'\1', static_cast<char>(slice.starts.size())};
    for (std::size_t i = 0; i < slice.starts.size(); ++i) {
        appendOrdered(key, static_cast<std::int64_t>(slice.starts[i]));
        appendOrdered(key, static_cast<std::int64_t>(slice.lengths[i]));
    }
    return key;
}

class BundleReader {
public:
    BundleReader(const std::string& prefix, CheckpointBuilder& builder)
        : m_prefix(prefix), m_where(prefix + std::string(indexExtension)), m_builder(builder),
          m_table(readLevelDbTable(*builder.openFile(m_where, FileRole::Index)))
    {
    }

    void read()
    {
        readHeader();
        for (const auto& [name, message] : m_table) {
            // The header's key is empty, and those of slices start with a zero byte.
            if (!name.empty() && name.front() != '\0' && name != "_CHECKPOINTABLE_OBJECT_GRAPH") {
                add(name, parseEntry(m_where, message));
            }
        }
    }

private:
    void readHeader()
    {
        if (!m_table.contains("")) {
            throw malformed(m_where, "the index has no header");
        }
        const ByteSourcePtr header = bytesInMemory(m_where, m_table.at(""));
        protobuf::Reader(*header).visit([&](const Field& field) {
            m_fileCount = field.number == 1 ? field.integer : m_fileCount;
            m_isBigEndian = m_isBigEndian || (field.number == 2 && field.integer == 1);
        });
    }

    void add(const std::string& name, const BundleEntry& entry)
    {
        const std::string key = name.substr(0, name.size() - (name.ends_with(valueSuffix) ? valueSuffix.size() : 0));
        const TreePath path = TreePath().child(key);
        if (entry.type == stringType && entry.shape.empty()) {
            m_builder.attempt([&] { addValueAt(path, textIn(*bytesOf(entry)), m_builder); });
            return;
        }
        const DType dtype = dtypeNumbered(entry.type);
        if (dtype == DType::Unknown) {
            const std::string type = entry.type == stringType ? "string" : std::to_string(entry.type);
            addTensorAt(path, sourceOfUnknownType(m_where, key, type, entry.shape), m_builder);
            return;
        }
        declaredBytes(m_where, key, dtype, entry.shape);
        SourcePtr source;
        const std::optional<Error> failure =
            failureOf([&] { source = entry.slices.empty() ? whole(key, dtype, entry) : joined(name, dtype, entry); });
        addTensorAt(path, failure ? unreadableSource(dtype, entry.shape, *failure) : source, m_builder);
    }

    ByteSourcePtr bytesOf(const BundleEntry& entry)
    {
        if (entry.file >= m_fileCount) {
            throw malformed(m_where, "a tensor lies in a data file that the header does not count");
        }
        const auto [place, isNew] = m_files.try_emplace(entry.file);
        DataFile& file = place->second;
        if (isNew) {
            const std::string path = fmt::format("{}.data-{:05}-of-{:05}", m_prefix, entry.file, m_fileCount);
            file.failure = failureOf([&] { file.bytes = m_builder.openFile(path); });
        }
        if (file.failure) {
            throw Error(*file.failure);
        }
        return sliceOf(file.bytes, entry.offset, entry.size);
    }

    SourcePtr whole(const std::string& key, DType dtype, const BundleEntry& entry)
    {
        const SourcePtr source = exactSource(key, dtype, entry.shape, bytesOf(entry));
        return m_isBigEndian ? byteSwappedSource(source) : source;
    }

    SourcePtr joined(const std::string& name, DType dtype, const BundleEntry& entry)
    {
        std::vector<Box> boxes;
        for (const Slice& slice : entry.slices) {
            const auto found = m_table.find(keyOfSlice(name, slice));
            const BundleEntry piece = found == m_table.end() ? BundleEntry() : parseEntry(m_where, found->second);
            if (piece.type != entry.type) {
                throw malformed(m_where, fmt::format("a slice of {} is missing", inQuotes(name)));
            }
            boxes.push_back({slice.starts, whole(name, dtype, piece), std::nullopt});
        }
        return boxesSource(dtype, entry.shape, std::move(boxes), m_where, name);
    }

    /// The length, a checksum, and then the bytes. A long one is the state of an input pipeline, and stays unread.
    static Value textIn(const ByteSource& bytes)
    {
        constexpr std::uint64_t longestText = 1 << 20;
        ByteReader reader(bytes);
        const std::uint64_t length = protobuf::readVarint(reader, bytes.name());
        reader.skip(4);
        return length > longestText ? Value::foreign("a string of " + formatBytes(length))
                                    : textOrBytes(std::string(reader.take(length)));
    }

    struct DataFile {
        ByteSourcePtr bytes;
        std::optional<Error> failure;
    };

    std::string m_prefix;
    std::string m_where;
    CheckpointBuilder& m_builder;
    std::map<std::string, std::string> m_table;
    std::uint64_t m_fileCount = 0;
    bool m_isBigEndian = false;
    std::map<std::uint64_t, DataFile> m_files;
};

} // namespace

void readBundle(const std::string& prefix, CheckpointBuilder& builder)
{
    BundleReader(prefix, builder).read();
}

} // namespace wscope::tensorflow
