#include "core/base/checked.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/types.h"
#include "core/io/endian.h"
#include "core/kernels/elements.h"

#include "core/base/text.h"
#include "core/formats/side_files/weight_files.h"
#include <cmath>
#include <fmt/format.h>
#include <ranges>
#include <utility>

namespace wscope::gguf {
namespace {

constexpr std::size_t longestName = 63;
constexpr std::size_t highestRank = 4;

void appendString(std::string& out, std::string_view text)
{
    appendLittle<std::uint64_t>(out, text.size());
    out += text;
}

/// The type that ggml's getters most often ask for, for a key that was added.
std::string_view naturalTypeOf(const Value& sample)
{
    switch (sample.kind()) {
    case Value::Kind::Bool:
        return "bool";
    case Value::Kind::Float:
        return "float32";
    case Value::Kind::BigInteger:
        return "uint64";
    default:
        break;
    }
    const std::optional<std::int64_t> integer = sample.integer();
    if (!integer) {
        return "string";
    }
    if (std::in_range<std::uint32_t>(*integer)) {
        return "uint32";
    }
    return std::in_range<std::int32_t>(*integer) ? "int32" : "int64";
}

std::uint32_t typeOf(const PlainValue& plain)
{
    const std::string_view natural =
        naturalTypeOf(plain.value.items().empty() ? plain.value : plain.value.items().front());
    const auto* found = std::ranges::find(valueTypes, plain.storedType, &ValueType::name);
    return (found != valueTypes.end() ? found : std::ranges::find(valueTypes, natural, &ValueType::name)) -
           valueTypes.begin();
}

/// False if the value does not fit the type.
bool appendScalar(std::string& out, std::uint32_t type, const Value& value)
{
    const DType dtype = valueTypes[type].dtype;
    const double number = value.number().value_or(0);
    if (dtype == DType::Unknown) {
        appendString(out, value.text());
        return type == stringType && value.isText();
    }
    if (dtype == DType::Bool) {
        appendLittle<bool>(out, value.isTrue());
        return value.kind() == Value::Kind::Bool;
    }
    if (dtype == DType::Float64) {
        appendLittle<double>(out, number);
        return value.number().has_value();
    }
    if (dtype == DType::Float32) {
        appendLittle<float>(out, static_cast<float>(number));
        return value.number() && std::isfinite(number) == std::isfinite(static_cast<float>(number));
    }
    return visitInteger(dtype, [&]<typename T>(T) {
        const std::optional<std::uint64_t> positive = value.unsignedInteger();
        appendLittle<T>(out, positive ? static_cast<T>(*positive) : static_cast<T>(value.integer().value_or(0)));
        return positive ? std::in_range<T>(*positive) : value.integer() && std::in_range<T>(*value.integer());
    });
}

void appendMetadata(std::string& out, const PlainValue& plain)
{
    const std::uint32_t type = typeOf(plain);
    const bool isArray = plain.value.isSequence();
    appendString(out, plain.key);
    if (isArray) {
        appendLittle<std::uint32_t>(out, arrayType);
    }
    appendLittle<std::uint32_t>(out, type);
    if (isArray) {
        appendLittle<std::uint64_t>(out, plain.value.items().size());
    }
    for (const Value& item : isArray ? plain.value.items() : std::span(&plain.value, 1)) {
        if (!appendScalar(out, type, item)) {
            throw Error(ErrorKind::Invalid, plain.key,
                        type == arrayType
                            ? "ggml refuses arrays of arrays"
                            : fmt::format("{} does not fit its type, {}", item.display(60), valueTypes[type].name),
                        "change or remove that key");
        }
    }
}

void appendTensorInfo(std::string& out, const Tensor& tensor, std::uint64_t offset)
{
    const std::optional<std::uint32_t> type = numberOf(tensor.dtype());
    const Shape& shape = tensor.shape();
    if (!type) {
        throw cannotHoldDType("GGUF", tensor);
    }

    if (!shape.empty() && shape.back() % infoOf(tensor.dtype()).blockElements != 0) {
        throw Error(ErrorKind::Unsupported, tensor.key, "its rows do not fill whole blocks",
                    "cast it to a float dtype");
    }
    appendString(out, tensor.key);
    appendLittle<std::uint32_t>(out, shape.size());
    for (const std::uint64_t size : shape | std::views::reverse) {
        appendLittle<std::uint64_t>(out, size);
    }
    appendLittle<std::uint32_t>(out, *type);
    appendLittle<std::uint64_t>(out, offset);
}

bool isPastGgmlLimits(const Tensor& tensor)
{
    return tensor.key.size() > longestName || tensor.shape().size() > highestRank;
}

/// Image models are shared with names and ranks that ggml refuses, for loaders of their own. What the source's
/// files already had is kept, but no edit may add to it.
void checkGgmlLimits(const Checkpoint& checkpoint, Layout& layout)
{
    if (std::ranges::none_of(checkpoint.tensors, isPastGgmlLimits)) {
        return;
    }
    CheckpointBuilder saved({}, true, Job::current().silent());
    for (const CheckpointFile* file : dataFilesOf(checkpoint)) {
        if (file->bytes) {
            failureOf([&] { read(file->bytes, saved); });
        }
    }
    const TensorIndex savedIndex(saved.checkpoint);
    const std::string limits =
        fmt::format("ggml takes names of up to {} bytes, and up to {} dimensions", longestName, highestRank);
    std::vector<std::string> kept;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (!isPastGgmlLimits(tensor)) {
            continue;
        }
        const std::optional<std::size_t> before = savedIndex.find(tensor.key);
        if (!before ||
            tensor.shape().size() > std::max(highestRank, saved.checkpoint.tensors[*before].shape().size())) {
            throw Error(ErrorKind::Unsupported, tensor.key, limits, "rename or reshape the tensor");
        }
        kept.push_back(tensor.key);
    }
    layout.notes.push_back(
        fmt::format("As in the source, some tensors are past a limit ({}): {}.", limits, listOf(kept)));
}

std::uint64_t alignmentOf(const Checkpoint& checkpoint)
{
    const PlainValue* given = checkpoint.findValue(alignmentKey);
    const std::uint64_t alignment = given != nullptr ? given->value.unsignedInteger().value_or(0) : defaultAlignment;
    if (!std::has_single_bit(alignment)) {
        throw Error(ErrorKind::Invalid, std::string(alignmentKey), "it must be a power of two",
                    "change or remove that key");
    }
    return alignment;
}

} // namespace

Layout layOutFile(const Checkpoint& checkpoint, const LayoutOptions&)
{
    if (!checkpoint.abilities.usesGgmlNames) {
        throw Error(ErrorKind::Unsupported, checkpoint.location,
                    "GGUF is written only from GGUF, because it needs a model's architecture, names and tokenizer in "
                    "ggml's terms",
                    "use llama.cpp's convert_hf_to_gguf.py");
    }
    const auto isMetadata = [](const PlainValue& value) { return value.origin != ValueOrigin::SideFile; };
    const PlainValue* splits = checkpoint.findValue("split.count");
    const bool joinsSplits = splits != nullptr && splits->value.integer() > 1;
    std::string body;
    std::uint64_t keys = 0;
    for (const PlainValue& value : checkpoint.values) {
        if (isMetadata(value) && !(joinsSplits && isUnder(value.key, "split"))) {
            const bool countsTensors = value.key == "split.tensors.count";
            appendMetadata(body,
                           countsTensors
                               ? PlainValue{value.key, {}, checkpoint.tensors.size(), value.origin, value.storedType}
                               : value);
            ++keys;
        }
    }
    const std::uint64_t alignment = alignmentOf(checkpoint);
    std::uint64_t offset = 0;
    for (const Tensor& tensor : checkpoint.tensors) {
        appendTensorInfo(body, tensor, offset);
        offset += roundUp(tensor.bytes(), alignment);
    }
    std::string front(magic);
    appendLittle<std::uint32_t>(front, 3);
    appendLittle<std::uint64_t>(front, checkpoint.tensors.size());
    appendLittle<std::uint64_t>(front, keys);

    FileLayout file = literalFile({}, front + body);
    for (const Tensor& tensor : checkpoint.tensors) {
        file.size = roundUp(file.size, alignment);
        appendSlot(file, tensor.key, tensor.stored);
    }
    file.size = roundUp(file.size, alignment);
    Layout layout;
    checkGgmlLimits(checkpoint, layout);
    layout.files.push_back(std::move(file));
    leaveOutValues(checkpoint, "a GGUF file", isMetadata, layout);
    return layout;
}

} // namespace wscope::gguf
