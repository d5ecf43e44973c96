#include "core/formats/safetensors/writer.h"

#include "core/base/checked.h"
#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/safetensors/header.h"
#include "core/io/endian.h"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <numeric>
#include <utility>

namespace wscope::safetensors {
namespace {

void appendEntry(std::string& header, const Tensor& tensor, std::uint64_t offset)
{
    const std::optional<std::string_view> dtype = headerNameOf(tensor.dtype());
    if (!dtype) {
        throw cannotHoldDType("safetensors", tensor);
    }
    if (tensor.key == metadataKey || validUtf8(tensor.key) != tensor.key) {
        throw Error(ErrorKind::Unsupported, printable(tensor.key), "safetensors cannot hold a tensor of that name",
                    "rename it");
    }
    Shape shape = tensor.shape();
    if (tensor.dtype() == DType::Float4E2M1x2) {
        shape.resize(std::max<std::size_t>(shape.size(), 1), 1);
        shape.back() *= 2;
    }
    header += ',';
    appendJsonText(header, tensor.key);
    fmt::format_to(std::back_inserter(header), R"(:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", *dtype,
                   fmt::join(shape, ","), offset, offset + tensor.bytes());
}

std::size_t alignmentOf(DType dtype)
{
    return infoOf(dtype).blockElements == 1 ? itemSize(dtype) : 1;
}

} // namespace

Value metadataOf(const Checkpoint& checkpoint)
{
    Value::Fields fields;
    for (const PlainValue& plain : checkpoint.values) {
        const bool prefixed = plain.key.size() > metadataKey.size() && isUnder(plain.key, metadataKey);
        const std::string name = plain.key.substr(prefixed ? metadataKey.size() + 1 : 0);
        // DCP's note of where each fragment belongs would be false of whole tensors.
        if (plain.origin == ValueOrigin::SafetensorsHeader && name != "DCP_SHARDING_INFO") {
            fields.emplace_back(name, plain.value.isText() ? plain.value.text() : toJson(plain.value));
        }
    }
    const Value metadata = Value::dict(std::move(fields));
    return metadata.find("format") != nullptr ? metadata : metadata.with("format", "pt");
}

FileLayout layOutTensors(std::string name, const TensorList& tensors, const Value& metadata)
{
    // Wider dtypes first, which aligns every tensor with no gaps. The header keeps the model's order.
    std::vector<std::size_t> order(tensors.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return alignmentOf(tensors[i]->dtype()); });
    std::vector<std::uint64_t> offsets(tensors.size());
    std::uint64_t end = 0;
    for (const std::size_t i : order) {
        offsets[i] = std::exchange(end, end + tensors[i]->bytes());
    }
    constexpr std::size_t lengthBytes = 8;
    constexpr std::size_t usualEntryBytes = 96;
    std::string header = std::string(lengthBytes, '\0') + fmt::format(R"({{"{}":{})", metadataKey, toJson(metadata));
    header.reserve(std::transform_reduce(tensors.begin(), tensors.end(), header.size(), std::plus(),
                                         [](const Tensor* tensor) { return tensor->key.size() + usualEntryBytes; }));
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        appendEntry(header, *tensors[i], offsets[i]);
    }
    header += '}';
    header.resize(roundUp(header.size(), 8), ' ');
    if (header.size() - lengthBytes > limits::headerBytes) {
        throw Error(ErrorKind::TooLarge, name,
                    fmt::format("a header of {} is more than safetensors reads", formatBytes(header.size())),
                    "export to a folder of smaller shards");
    }
    std::string length;
    appendLittle<std::uint64_t>(length, header.size() - lengthBytes);
    header.replace(0, lengthBytes, length);
    FileLayout file = literalFile(std::move(name), std::move(header));
    file.slots.reserve(tensors.size());
    for (const std::size_t i : order) {
        appendSlot(file, tensors[i]->key, tensors[i]->stored);
    }
    return file;
}

Layout layOutFile(const Checkpoint& checkpoint, const LayoutOptions&)
{
    Layout layout;
    layout.files.push_back(layOutTensors({}, allTensorsOf(checkpoint), metadataOf(checkpoint)));
    leaveOutValues(
        checkpoint, "a safetensors file",
        [](const PlainValue& value) { return value.origin == ValueOrigin::SafetensorsHeader; }, layout);
    return layout;
}

} // namespace wscope::safetensors
