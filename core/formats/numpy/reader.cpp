#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/numpy/array.h"
#include "core/formats/numpy/numpy.h"
#include "core/formats/pytorch/state_walker.h"
#include "core/io/endian.h"
#include "core/tensor/views.h"

#include <fmt/format.h>

namespace wscope::numpy {
namespace {

constexpr std::uint64_t mostHeaderBytes = 1 << 20;

/// The text of one value in the header, which is a Python dict literal.
std::string_view fieldOf(std::string_view header, std::string_view name)
{
    std::string_view key;
    std::size_t start = header.find('{') + 1;
    char quote = 0;
    int depth = 0;
    for (std::size_t i = start; i < header.size(); ++i) {
        const char c = header[i];
        if (quote != 0) {
            quote = c == quote ? '\0' : quote;
        } else if (c == '\'' || c == '"') {
            quote = c;
        } else if (depth == 0 && (c == ':' || c == ',' || c == '}')) {
            const std::string_view token = trim(header.substr(start, i - start));
            if (c != ':' && key.size() == name.size() + 2 && key.substr(1).starts_with(name)) {
                return token;
            }
            key = c == ':' ? token : "";
            start = i + 1;
        } else {
            depth += c == '(' || c == '[' ? 1 : 0;
            depth -= c == ')' || c == ']' ? 1 : 0;
        }
    }
    return {};
}

std::optional<Shape> parseShape(std::string_view tuple)
{
    if (!tuple.starts_with('(') || !tuple.ends_with(')')) {
        return std::nullopt;
    }
    Shape shape;
    for (std::string_view part : split(tuple.substr(1, tuple.size() - 2), ',')) {
        part = trim(part);
        part.remove_suffix(part.ends_with('L') ? 1 : 0);
        if (isDigits(part) && parseInteger(part)) {
            shape.push_back(*parseInteger(part));
        } else if (!part.empty()) {
            return std::nullopt;
        }
    }
    return shape;
}

/// `np.save` of a dict or a ragged list pickles an array of objects, whose state ends with the list of them.
void readObjects(const std::string& key, const ByteSourcePtr& pickled, bool isSingle, CheckpointBuilder& builder)
{
    pytorch::TorchFile file(pickled);
    pytorch::TensorFinder tensors(file);
    const pickle::Node objects = file.root().state().item(4);
    if (!objects.isSequence()) {
        throw malformed(pickled->name(), "it declares an array of objects, and holds something else");
    }
    pytorch::StateWalker(tensors, builder).walk(isSingle ? objects.item(0) : objects, key);
}

/// An array of text, dates or records is listed as a value. Raw bytes may be bfloat16 or fp8 from
/// ml_dtypes, and the file does not say which.
void addUnusual(const std::string& key, std::string_view descr, const Shape& shape, const std::string& where,
                CheckpointBuilder& builder)
{
    if (descr.ends_with("V2") || descr.ends_with("V1") || descr.ends_with("f1")) {
        const Error unknown(
            ErrorKind::Unsupported, where,
            fmt::format("{} has the type {}, which does not say what its bytes mean", inQuotes(key), inQuotes(descr)),
            "save it as float32, or as safetensors");
        builder.addTensor(makeTensor(key, unreadableSource(DType::Unknown, shape, unknown)));
    } else {
        const std::string what = fmt::format("NumPy array of {}, {}", inQuotes(descr), formatShape(shape));
        builder.checkpoint.values.push_back({.key = key, .value = Value::foreign(what)});
    }
}

/// A lone file has no name for its array.
void readArray(const std::string& name, const ByteSourcePtr& bytes, CheckpointBuilder& builder)
{
    const std::string key = name.empty() ? "tensor" : name;
    const std::string front = readString(*bytes, 0, 12);
    const bool isVersion1 = front[6] == 1;
    const std::uint64_t start = isVersion1 ? 10 : 12;
    const std::uint64_t size = isVersion1 ? loadLittle<std::uint16_t>(&front[8]) : loadLittle<std::uint32_t>(&front[8]);
    if (!recognises(front) || front[6] < 1 || front[6] > 3) {
        throw malformed(bytes->name(), fmt::format("{} is not a NumPy array of a known version", inQuotes(key)));
    }
    if (size > mostHeaderBytes) {
        throw pastLimit(bytes->name(), "bytes in a NumPy header", mostHeaderBytes);
    }
    const std::string header = readString(*bytes, start, size);
    std::string_view descr = fieldOf(header, "descr");
    const std::string_view order = fieldOf(header, "fortran_order");
    const std::optional<Shape> shape = parseShape(fieldOf(header, "shape"));
    if (descr.size() < 2 || !shape || (order != "True" && order != "False")) {
        throw malformed(bytes->name(), fmt::format("the NumPy header of {} is not valid", inQuotes(key)));
    }
    descr = descr.substr(1, descr.size() - 2);
    const std::optional<ElementType> type = parseDescr(descr);
    declaredBytes(bytes->name(), key, type ? type->dtype : DType::UInt8, *shape);
    if (descr == "|O") {
        const ByteSourcePtr pickled = sliceOf(bytes, start + size, bytes->size() - start - size);
        readObjects(name, pickled, shape->empty(), builder);
        return;
    }
    if (!type) {
        addUnusual(key, descr, *shape, bytes->name(), builder);
        return;
    }
    const Shape strides = order == "True" ? columnMajorStrides(*shape) : rowMajorStrides(*shape);
    builder.addTensor(makeTensor(key, arraySource(*type, *shape, strides, bytes, start + size)));
}

bool isArray(const ZipEntry& entry)
{
    return entry.name.ends_with(".npy") && !entry.name.starts_with("__MACOSX/");
}

} // namespace

bool recognises(std::string_view head)
{
    return head.starts_with(magic);
}

void readNpy(const ByteSourcePtr& file, CheckpointBuilder& builder)
{
    builder.describe("NumPy array");
    readArray("", file, builder);
}

bool isNpz(const ZipArchive& archive)
{
    return archive.entries().empty() || std::ranges::any_of(archive.entries(), isArray);
}

void readNpz(const ZipArchive& archive, CheckpointBuilder& builder)
{
    builder.describe("NumPy archive");
    for (const ZipEntry& entry : archive.entries()) {
        if (isArray(entry)) {
            builder.job().throwIfStopped();
            const std::string key(entry.name.substr(0, entry.name.size() - 4));
            if (const auto failure = failureOf([&] { readArray(key, archive.open(entry), builder); })) {
                builder.addLostTensor(key, *failure);
            }
        }
    }
}

} // namespace wscope::numpy
