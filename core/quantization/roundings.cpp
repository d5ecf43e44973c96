#include "core/base/text.h"
#include "core/quantization/rounding.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope::quantization {
namespace {

using enum CodeType;

constexpr auto roundings = std::to_array<Rounding>({
    {"fp8", "fp8, a scale for each row", "float-quantized", "channel", Float8, ScaleType::OfWeight, 1, 0, 448, "token"},
    {"fp8-block", "fp8, blocks of 128 × 128", "float-quantized", "block", Float8, ScaleType::OfWeight, 128, 128, 448,
     "group"},
    {"int8", "int8, a scale for each row", "int-quantized", "channel", Int8, ScaleType::OfWeight, 1, 0, 127.5, "token"},
    {"int4", "int4, groups of 128", "pack-quantized", "group", PackedInt4, ScaleType::OfWeight, 1, 128, 7.5},
    {"nvfp4", "NVFP4, groups of 16", "nvfp4-pack-quantized", "tensor_group", PackedE2M1, ScaleType::Float8, 1, 16, 6},
    {"mxfp4", "MXFP4, groups of 32", "mxfp4-pack-quantized", "group", PackedE2M1, ScaleType::PowerOfTwo, 1, 32, 6},
});

Value argumentsOf(const Rounding& rounding, std::string_view strategy, bool isDynamic)
{
    const bool isGrouped = strategy.ends_with("group");
    return Value::dict({
        {"num_bits", rounding.bits()},
        {"type", rounding.code == Int8 || rounding.code == PackedInt4 ? "int" : "float"},
        {"strategy", strategy},
        {"group_size", isGrouped ? Value(rounding.width) : Value()},
        {"block_structure", strategy == "block" ? Value::list({rounding.height, rounding.width}) : Value()},
        {"symmetric", true},
        {"dynamic", isDynamic},
    });
}

} // namespace

std::span<const Rounding> allRoundings()
{
    return roundings;
}

const Rounding& roundingNamed(std::string_view name)
{
    const std::string wanted = replaceAll(toLower(trim(name)), "_", "-");
    const auto* found = std::ranges::find(roundings, wanted, &Rounding::name);
    if (found == roundings.end()) {
        std::vector<std::string> names;
        std::ranges::transform(roundings, std::back_inserter(names),
                               [](const Rounding& one) { return std::string(one.name); });
        throw Error(ErrorKind::Invalid, "--quantize", fmt::format("there is no scheme '{}'", printable(name)),
                    "choose among " + listOf(names, names.size()));
    }
    return *found;
}

Value declarationFor(const Rounding& rounding, std::span<const std::string> spared)
{
    Value weights = argumentsOf(rounding, rounding.strategy, false);
    if (rounding.scale != ScaleType::OfWeight) {
        weights =
            weights.with("scale_dtype", rounding.scale == ScaleType::Float8 ? "torch.float8_e4m3fn" : "torch.uint8");
    }
    const Value group = Value::dict({
        {"targets", Value::list({"Linear"})},
        {"format", rounding.format},
        {"weights", weights},
        {"input_activations",
         rounding.activationStrategy.empty() ? Value() : argumentsOf(rounding, rounding.activationStrategy, true)},
        {"output_activations", Value()},
    });
    return Value::dict({
        {"quant_method", "compressed-tensors"},
        {"format", rounding.format},
        {"quantization_status", "compressed"},
        {"config_groups", Value::dict({{"group_0", group}})},
        {"ignore", Value::list({spared.begin(), spared.end()})},
        {"kv_cache_scheme", Value()},
    });
}

} // namespace wscope::quantization
