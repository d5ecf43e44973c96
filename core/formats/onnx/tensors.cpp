#include "core/formats/onnx/tensors.h"

#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/formats/opening/tree_path.h"
#include "core/io/decoded_bytes.h"

#include <fmt/format.h>
#include <map>

namespace wscope::onnx {
namespace {

using protobuf::Field;
using enum DType;

enum TensorField : std::uint8_t {
    Dimensions = 1,
    Type = 2,
    Floats = 4,
    Integers32 = 5,
    Integers64 = 7,
    Name = 8,
    RawData = 9,
    Doubles = 10,
    Unsigned64 = 11,
    ExternalData = 13,
    DataLocation = 14,
};

/// By their numbers, from 0.
constexpr std::array dtypes{Unknown,   Float32,    UInt8,    Int8,       UInt16,         Int16,      Int32,
                            Int64,     Unknown,    Bool,     Float16,    Float64,        UInt32,     UInt64,
                            Complex64, Complex128, BFloat16, Float8E4M3, Float8E4M3Fnuz, Float8E5M2, Float8E5M2Fnuz,
                            Unknown,   Unknown,    Unknown,  Float8E8M0};

std::string nameOfUnknown(std::uint64_t type)
{
    static const std::map<std::uint64_t, std::string> names{
        {8, "string"}, {21, "uint4"}, {22, "int4"}, {23, "float4_e2m1"}};
    return names.contains(type) ? names.at(type) : std::to_string(type);
}

TensorField typedFieldOf(DType dtype)
{
    switch (dtype) {
    case Float32:
    case Complex64:
        return Floats;
    case Float64:
    case Complex128:
        return Doubles;
    case Int64:
        return Integers64;
    case UInt32:
    case UInt64:
        return Unsigned64;
    default:
        return Integers32;
    }
}

} // namespace

struct TensorReader::Message {
    std::string name;
    Shape shape;
    std::uint64_t type = 0;
    std::optional<Field> raw;
    std::vector<Field> runs; // of typed elements: usually one that is packed
    bool isExternal = false;
    std::map<std::string, std::string> external;
};

std::pair<std::string, std::string> textPairIn(protobuf::Reader& reader, const Field& message)
{
    std::pair<std::string, std::string> pair;
    reader.visit(message, [&](const Field& field) {
        if (field.number <= 2) {
            (field.number == 1 ? pair.first : pair.second) = reader.text(field);
        }
    });
    return pair;
}

TensorReader::Message TensorReader::parse(const Field& message)
{
    Message tensor;
    m_reader.visit(message, [&](const Field& field) {
        switch (field.number) {
        case Dimensions:
            m_reader.appendIntegers(field, tensor.shape, limits::rank);
            break;
        case Type:
            tensor.type = field.integer;
            break;
        case Name:
            tensor.name = m_reader.text(field);
            break;
        case RawData:
            tensor.raw = field;
            break;
        case Floats:
        case Integers32:
        case Integers64:
        case Doubles:
        case Unsigned64:
            m_allowance.spend(2 * sizeof(Field));
            tensor.runs.push_back(field);
            break;
        case ExternalData:
            m_allowance.spend(field.size + 128);
            tensor.external.insert(textPairIn(m_reader, field));
            break;
        case DataLocation:
            tensor.isExternal = field.integer == 1;
            break;
        default:
            break;
        }
    });
    m_allowance.spend(tensor.name.size() + 512);
    return tensor;
}

ByteSourcePtr TensorReader::external(const Message& tensor, std::uint64_t size)
{
    const auto number = [&](const char* key, std::uint64_t otherwise) {
        const auto found = tensor.external.find(key);
        const std::int64_t value = found == tensor.external.end() ? static_cast<std::int64_t>(otherwise)
                                                                  : parseInteger(found->second).value_or(-1);
        if (value < 0) {
            throw malformed(m_file->name(),
                            fmt::format("the external {} of {} is no count", key, inQuotes(tensor.name)));
        }
        return static_cast<std::uint64_t>(value);
    };
    const std::string location = tensor.external.contains("location") ? tensor.external.at("location") : "";
    const auto [place, isNew] = m_dataFiles.try_emplace(location);
    DataFile& file = place->second;
    if (isNew) {
        file.failure =
            failureOf([&] { file.bytes = m_builder.openFile(m_folder.pathOfUntrusted(location, m_file->name())); });
    }
    if (file.failure) {
        throw Error(*file.failure);
    }
    // The library takes a length of zero for none.
    const std::uint64_t length = number("length", 0);
    return sliceOf(file.bytes, number("offset", 0), length == 0 ? size : length);
}

ByteSourcePtr TensorReader::typed(const Message& tensor, DType dtype, std::uint64_t size)
{
    const TensorField own = typedFieldOf(dtype);
    ByteSourcePtr bytes;
    if (tensor.runs.size() == 1 && tensor.runs.front().number == own) {
        bytes = sliceOf(m_file, tensor.runs.front().offset, tensor.runs.front().size);
    } else {
        // Elements that are not packed lie between their tags, so they are gathered now.
        std::string gathered;
        ByteReader reader(*m_file, tensor.runs.empty() ? 0 : tensor.runs.front().offset);
        for (const Field& run : tensor.runs) {
            if (run.number == own) {
                m_allowance.spend(2 * run.size);
                reader.skip(run.offset - reader.position());
                gathered += reader.take(run.size);
            }
        }
        bytes = bytesInMemory(m_file->name(), std::move(gathered));
    }
    if (own == Floats || own == Doubles) {
        return bytes;
    }
    const std::uint64_t elements = elementCount(tensor.shape);
    if (bytes->size() < elements || bytes->size() > 10 * elements) {
        throw malformed(m_file->name(),
                        fmt::format("{} has another number of elements than its shape", inQuotes(tensor.name)));
    }
    constexpr std::array codings{StreamCoding::VarintsAs8Bits, StreamCoding::VarintsAs16Bits,
                                 StreamCoding::VarintsAs32Bits, StreamCoding::VarintsAs64Bits};
    return decodedBytes(std::move(bytes), codings.at(std::countr_zero(itemSize(dtype))), size);
}

NamedSource TensorReader::dense(const Field& message)
{
    const Message tensor = parse(message);
    const DType dtype = tensor.type < dtypes.size() ? dtypes[tensor.type] : Unknown;
    if (dtype == Unknown) {
        return {tensor.name,
                sourceOfUnknownType(m_file->name(), tensor.name, nameOfUnknown(tensor.type), tensor.shape)};
    }
    const std::uint64_t size = declaredBytes(m_file->name(), tensor.name, dtype, tensor.shape);
    ByteSourcePtr bytes;
    const std::optional<Error> failure = failureOf([&] {
        if (tensor.isExternal) {
            bytes = external(tensor, size);
        } else {
            bytes = tensor.raw ? sliceOf(m_file, tensor.raw->offset, tensor.raw->size) : typed(tensor, dtype, size);
        }
    });
    return {tensor.name, failure ? unreadableSource(dtype, tensor.shape, *failure)
                                 : exactSource(tensor.name, dtype, tensor.shape, bytes)};
}

NamedSource TensorReader::sparse(const Field& message)
{
    NamedSource values;
    NamedSource indices;
    Shape shape;
    m_reader.visit(message, [&](const Field& field) {
        if (field.number <= 2) {
            (field.number == 1 ? values : indices) = dense(field);
        } else if (field.number == 3) {
            m_reader.appendIntegers(field, shape, limits::rank);
        }
    });
    if (!values.source || !indices.source) {
        throw malformed(m_file->name(), "a sparse tensor lacks its values or its indices");
    }
    return {values.name, sparseSource(std::move(shape), values.source, indices.source, m_file->name(), values.name)};
}

} // namespace wscope::onnx
