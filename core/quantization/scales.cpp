#include "core/quantization/scales.h"

#include "core/base/checked.h"
#include "core/checkpoint/encoding.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/scaled_sources.h"

#include <algorithm>
#include <bit>

namespace wscope {
namespace {

bool isScalable(const Tensor& tensor)
{
    return isFloat(tensor.dtype()) && itemSize(tensor.dtype()) == 1 && tensor.dtype() != DType::Float8E8M0 &&
           tensor.elements() > 0;
}

const Tensor* findScales(const Checkpoint& checkpoint, const TensorIndex& index, const std::string& key)
{
    std::vector<std::string> names{key + "_scale_inv", key + "_scale"};
    if (lastPart(key) == "weight") {
        const std::string module = key.substr(0, key.size() - lastPart(key).size());
        names.insert(names.end(), {module + "scale_weight", module + "scale"});
    }
    if (constexpr std::string_view torchao = "qdata"; key.ends_with(torchao)) {
        names.push_back(key.substr(0, key.size() - torchao.size()) + "scale");
    }
    for (const std::string& name : names) {
        if (const std::optional<std::size_t> position = index.find(name)) {
            return &checkpoint.tensors[*position];
        }
    }
    return nullptr;
}

Shape configuredBlockSizes(const Checkpoint& checkpoint)
{
    Shape sizes;
    for (const PlainValue& value : checkpoint.values) {
        if (givesBlockSizes(value)) {
            for (const Value& item : value.value.items()) {
                sizes.push_back(item.unsignedInteger().value_or(0));
            }
            break;
        }
    }
    return sizes;
}

/// The length of `count` blocks along an axis of `size`. With a short last block several lengths give the same count:
/// 576 rows in 5 blocks could be 116 to 143 each. The config decides, then the customary 128, then an even split.
std::optional<std::uint64_t> blockSize(std::uint64_t size, std::uint64_t count, std::uint64_t configured)
{
    const std::uint64_t least = count == 0 ? 0 : divideRoundingUp(size, count);
    for (const std::uint64_t candidate :
         {configured, std::uint64_t{128}, least * count == size ? least : std::bit_ceil(least)}) {
        if (candidate != 0 && divideRoundingUp(size, candidate) == count) {
            return candidate;
        }
    }
    return std::nullopt;
}

std::optional<Shape> blockSizes(const Shape& weight, Shape scales, Shape configured)
{
    if (elementCount(scales) == 1) {
        return weight;
    }
    if (scales.size() > weight.size()) {
        return std::nullopt;
    }
    // Scales with fewer axes have one for each row, or each expert.
    if (scales.size() < weight.size() && !std::equal(scales.begin(), scales.end(), weight.begin())) {
        return std::nullopt;
    }
    scales.resize(weight.size(), 1);
    configured.insert(configured.begin(), weight.size(), 0);
    Shape sizes;
    for (std::size_t axis = 0; axis < weight.size(); ++axis) {
        const auto size = blockSize(weight[axis], scales[axis], configured[configured.size() - weight.size() + axis]);
        if (!size) {
            return std::nullopt;
        }
        sizes.push_back(*size);
    }
    return sizes;
}

/// MXFP8 checkpoints keep their power-of-two scales as bytes.
SourcePtr factorsOf(const Tensor& scales)
{
    if (scales.dtype() == DType::UInt8) {
        return reinterpretSource(scales.stored, DType::Float8E8M0, scales.shape());
    }
    return isFloat(scales.dtype()) ? scales.stored : nullptr;
}

} // namespace

bool givesBlockSizes(const PlainValue& value)
{
    return value.key.starts_with("config.") &&
           (value.key.ends_with(".weight_block_size") || value.key.ends_with(".weights.block_structure"));
}

void attachScales(Checkpoint& checkpoint)
{
    if (std::ranges::none_of(checkpoint.tensors, isScalable)) {
        return;
    }
    const TensorIndex index(checkpoint);
    const Shape configured = configuredBlockSizes(checkpoint);
    for (Tensor& tensor : checkpoint.tensors) {
        const Tensor* scales = isScalable(tensor) ? findScales(checkpoint, index, tensor.key) : nullptr;
        if (scales == nullptr ||
            (tensor.encoding && scales->stored == tensor.encoding->scales && tensor.values != tensor.stored)) {
            continue;
        }
        const SourcePtr factors = factorsOf(*scales);
        const std::optional<Shape> sizes = blockSizes(tensor.shape(), scales->shape(), configured);
        if (factors && sizes) {
            tensor.values = blockScaledSource(tensor.stored, factors, *sizes);
        } else {
            const Error misfit(ErrorKind::Unsupported, tensor.key,
                               "the shape or dtype of its scales, " + scales->key + ", fits no known scheme",
                               "dequantize it with the program that wrote it");
            tensor.values =
                unreadableSource(DType::Float32, tensor.shape(),
                                 scales->stored->problem() != nullptr ? *scales->stored->problem() : misfit);
        }
        tensor.encoding = std::make_shared<Encoding>(
            Encoding{.scheme = "fp8", .stored = tensor.stored, .values = tensor.values, .scales = scales->stored});
    }
}

} // namespace wscope
