#include "core/base/checked.h"
#include "core/quantization/scheme.h"

#include <algorithm>
#include <array>
#include <bit>
#include <fmt/format.h>

namespace wscope::quantization {
namespace {

/// DeepSeek's, transformers', ComfyUI's, Mistral's and DeepSeek's own inference code's.
constexpr auto scaleNames =
    std::to_array<std::string_view>({"weight_scale_inv", "weight_scale", "scale_weight", "qscale_weight", "scale"});

/// A pickled torchao tensor lists its codes as "qdata", beside "scale".
std::string storedNameOf(const Candidate& candidate)
{
    return candidate.name() == "qdata" ? "qdata" : candidate.weightName();
}

std::optional<Naming> recognise(const Candidate& candidate)
{
    const std::string& method = candidate.declaration.method();
    if (!isFloat8(candidate.tensor.dtype()) || (!method.empty() && method != "fp8" && method != "fbgemm_fp8")) {
        return std::nullopt;
    }
    const std::string stored = storedNameOf(candidate);
    Naming naming{stored, stored, {{"comfy_quant", Use::Description}}};
    const auto* found = std::ranges::find_if(
        scaleNames, [&](std::string_view name) { return candidate.find(stored, name).has_value(); });
    if (found != scaleNames.end()) {
        naming.companions.push_back({std::string(*found)});
        return naming;
    }
    // With neither a scale nor a declaration, it is plain fp8.
    return !method.empty() && candidate.isWeightOrStack() ? std::optional(naming) : std::nullopt;
}

/// The length of `count` blocks along an axis of `size`. With a short last block, several lengths give the same
/// count: 576 rows in 5 blocks could be 116 to 143 each. The customary 128 goes first, and then an even split.
std::optional<std::uint64_t> guessedLength(std::uint64_t size, std::uint64_t count)
{
    if (count == 1) {
        return size;
    }
    const std::uint64_t least = count == 0 ? 0 : divideRoundingUp(size, count);
    for (const std::uint64_t length : {std::uint64_t{128}, least * count == size ? least : std::bit_ceil(least)}) {
        if (length != 0 && divideRoundingUp(size, length) == count) {
            return length;
        }
    }
    return std::nullopt;
}

Shape guessedBlock(const Shape& shape, const Shape& counts, std::string_view scaleName)
{
    Shape block;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::optional<std::uint64_t> length = guessedLength(shape[axis], counts[axis]);
        if (!length) {
            mismatch(fmt::format("its {} has shape {}, which fits no blocks of {}", scaleName, formatIndex(counts),
                                 formatIndex(shape)));
        }
        block.push_back(*length);
    }
    return block;
}

Decoding decoding(Group& group)
{
    group.describe("fp8", "fp8");
    const Shape& shape = group.stored()->shape();
    const Value& declared = group.declaration().field("weight_block_size");
    const auto* found =
        std::ranges::find_if(scaleNames, [&](std::string_view name) { return group.optional(name) != nullptr; });
    const std::string_view name = found != scaleNames.end() ? *found : "scale";
    const Shape counts = group.required(name)->shape();
    const bool isGuessed = group.declaration().method().empty() && counts.size() == shape.size();
    Decoding result;
    if (isGuessed || (!declared.isNone() && !group.declaration().method().empty())) {
        const Shape block =
            isGuessed ? guessedBlock(shape, counts, name) : declaredBlock(declared, "weight_block_size", shape);
        result = {.codes = group.stored(), .block = block, .scales = group.scales(name, blockCounts(shape, block))};
    } else {
        result = unblockedBytes(group, name);
    }
    const std::string blocks = describeBlock(shape, result.block);
    group.describe("fp8", fmt::format("fp8 {}{}", blocks,
                                      isGuessed && blocks.starts_with("in ") ? ", going by its scales' shape" : ""));
    return result;
}

} // namespace

const Scheme fp8{"fp8", recognise, decoding};

} // namespace wscope::quantization
