#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/types.h"
#include "core/io/byte_reader.h"
#include "core/kernels/elements.h"
#include "core/tensor/views.h"

#include <fmt/format.h>

namespace wscope::gguf {
namespace {

constexpr std::uint64_t mostValues = 5'000'000; // The largest vocabularies and their merges have under two million.
constexpr std::uint64_t mostKeys = 100'000;

struct TensorInfo {
    std::string name;
    Shape shape;
    std::uint32_t type = 0;
    std::uint64_t offset = 0;
};

class Reader {
public:
    Reader(const ByteSourcePtr& file, CheckpointBuilder& builder)
        : m_file(file), m_builder(builder), m_in(*file, magic.size())
    {
    }

    void read()
    {
        readVersion();
        const std::uint64_t tensorCount = boundedCount(limits::tensorCount, "tensors");
        const std::uint64_t keyCount = boundedCount(mostKeys, "metadata keys");
        for (std::uint64_t i = 0; i < keyCount; ++i) {
            readMetadata();
        }
        std::vector<TensorInfo> infos;
        infos.reserve(std::min(tensorCount, m_in.remaining() / sizeof(TensorInfo)));
        for (std::uint64_t i = 0; i < tensorCount; ++i) {
            infos.push_back(tensorInfo());
        }
        const std::uint64_t dataStart = roundUp(m_in.position(), alignment());
        std::vector<std::uint64_t> ends;
        for (TensorInfo& info : infos) {
            info.offset = checkedAdd(info.offset, dataStart).value_or(UINT64_MAX);
            const std::uint64_t size = declaredBytes(m_file->name(), info.name, dtypeNumbered(info.type), info.shape);
            ends.push_back(size == 0 ? 0 : checkedAdd(info.offset, size).value_or(UINT64_MAX));
        }
        checkDisjoint(infos, ends);
        const auto truncated =
            m_builder.attempt([&] { checkRange(*m_file, 0, ends.empty() ? 0 : std::ranges::max(ends)); });
        for (std::size_t i = 0; i < infos.size(); ++i) {
            const TensorInfo& info = infos[i];
            m_builder.addTensor(makeTensor(
                info.name, ends[i] > m_file->size() ? unreadableSource(dtypeNumbered(info.type), info.shape, *truncated)
                                                    : sourceOf(info)));
        }
    }

private:
    template <typename T>
    T number()
    {
        const T value = m_in.little<T>();
        return m_bigEndian ? byteSwapped(value) : value;
    }

    void readVersion()
    {
        const auto little = m_in.little<std::uint32_t>();
        m_bigEndian = (little & 0xFFFFU) == 0;
        const std::uint32_t version = m_bigEndian ? byteSwapped(little) : little;
        if (version != 2 && version != 3) {
            throw Error(ErrorKind::Unsupported, m_file->name(),
                        fmt::format("it is GGUF version {}, not 2 or 3", version),
                        "convert the model again with a current llama.cpp, or try a newer Weightscope");
        }
    }

    std::uint64_t boundedCount(std::uint64_t limit, std::string_view what)
    {
        const auto count = number<std::uint64_t>();
        if (count > limit) {
            throw pastLimit(m_file->name(), what, limit);
        }
        return count;
    }

    std::string string()
    {
        const auto size = number<std::uint64_t>();
        if (size > limits::headerBytes || m_in.position() + size > limits::headerBytes) {
            throw pastLimit(m_file->name(), "bytes in a header", limits::headerBytes);
        }
        return std::string(m_in.take(size));
    }

    std::uint32_t valueType()
    {
        const auto type = number<std::uint32_t>();
        if (type >= valueTypes.size()) {
            throw malformed(m_file->name(), fmt::format("its metadata has the unknown type {}", type));
        }
        return type;
    }

    Value scalar(std::uint32_t type)
    {
        const DType dtype = valueTypes[type].dtype;
        if (type == stringType) {
            return string();
        }
        if (dtype == DType::Bool) {
            return number<std::uint8_t>() != 0;
        }
        if (isFloat(dtype)) {
            return dtype == DType::Float32 ? std::bit_cast<float>(number<std::uint32_t>())
                                           : std::bit_cast<double>(number<std::uint64_t>());
        }
        return visitInteger(dtype, [&]<typename T>(T) { return Value(number<T>()); });
    }

    /// For an array, `type` becomes that of its items.
    Value value(std::uint32_t& type, std::size_t depth)
    {
        if (type != arrayType) {
            return scalar(type);
        }
        if (depth >= limits::nestingDepth) {
            throw pastLimit(m_file->name(), "levels of nesting", limits::nestingDepth);
        }
        type = valueType();
        const std::uint64_t count = boundedCount(mostValues, "metadata values");
        m_values += count;
        if (m_values > mostValues) {
            throw pastLimit(m_file->name(), "metadata values", mostValues);
        }
        Value::Items items;
        items.reserve(std::min(count, m_in.remaining()));
        for (std::uint64_t i = 0; i < count; ++i) {
            std::uint32_t itemType = type;
            items.push_back(value(itemType, depth + 1));
        }
        return Value::list(std::move(items));
    }

    void readMetadata()
    {
        PlainValue plain{.key = string(), .origin = ValueOrigin::GgufHeader};
        std::uint32_t type = valueType();
        plain.value = value(type, 0);
        plain.storedType = valueTypes[type].name;
        m_builder.checkpoint.values.push_back(std::move(plain));
    }

    std::uint64_t alignment() const
    {
        const PlainValue* given = m_builder.checkpoint.findValue(alignmentKey);
        const std::uint64_t value = given != nullptr ? given->value.unsignedInteger().value_or(0) : defaultAlignment;
        if (!std::has_single_bit(value) || value > UINT32_MAX) {
            throw malformed(m_file->name(), "its general.alignment is not a power of two");
        }
        return value;
    }

    TensorInfo tensorInfo()
    {
        TensorInfo info{.name = string()};
        const auto rank = number<std::uint32_t>();
        if (rank > limits::rank) {
            throw pastLimit(m_file->name(), "dimensions in a tensor", limits::rank);
        }
        info.shape.resize(rank);
        for (std::size_t axis = rank; axis-- > 0;) { // Innermost first.
            info.shape[axis] = number<std::uint64_t>();
        }
        info.type = number<std::uint32_t>();
        info.offset = number<std::uint64_t>();
        return info;
    }

    /// An overlap means that a type has another size than we think, as happens with forks of ggml.
    void checkDisjoint(const std::vector<TensorInfo>& infos, const std::vector<std::uint64_t>& ends) const
    {
        std::vector<std::pair<std::uint64_t, std::size_t>> starts;
        for (std::size_t i = 0; i < infos.size(); ++i) {
            if (ends[i] != 0) {
                starts.emplace_back(infos[i].offset, i);
            }
        }
        std::ranges::sort(starts);
        for (std::size_t i = 1; i < starts.size(); ++i) {
            if (starts[i].first < ends[starts[i - 1].second]) {
                throw malformed(m_file->name(),
                                fmt::format("{} and {} overlap", inQuotes(infos[starts[i - 1].second].name),
                                            inQuotes(infos[starts[i].second].name)));
            }
        }
    }

    SourcePtr sourceOf(const TensorInfo& info) const
    {
        const DType dtype = dtypeNumbered(info.type);
        if (dtype == DType::Unknown) {
            return unreadableSource(dtype, info.shape,
                                    {ErrorKind::Unsupported, m_file->name(),
                                     fmt::format("the tensor type {} is unknown", info.type),
                                     "try a newer Weightscope"});
        }
        if (m_bigEndian && !isPlain(dtype)) {
            return unreadableSource(dtype, info.shape,
                                    {ErrorKind::Unsupported, m_file->name(),
                                     "writers disagree about the byte order inside the blocks of a big-endian file",
                                     "convert it to little-endian with gguf-convert-endian"});
        }
        SourcePtr source = denseSource(dtype, info.shape, m_file, std::min(info.offset, m_file->size()));
        return m_bigEndian ? byteSwappedSource(std::move(source)) : source;
    }

    const ByteSourcePtr& m_file;
    CheckpointBuilder& m_builder;
    ByteReader m_in;
    bool m_bigEndian = false;
    std::uint64_t m_values = 0;
};

} // namespace

bool recognises(std::string_view head)
{
    return head.starts_with(magic);
}

void read(const ByteSourcePtr& file, CheckpointBuilder& builder)
{
    builder.describe("GGUF");
    Reader(file, builder).read();
}

} // namespace wscope::gguf
