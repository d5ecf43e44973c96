#include "core/base/checked.h"
#include "core/base/json.h"
#include "core/quantization/packing.h"
#include "core/quantization/scheme.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

constexpr std::string_view nf4State = "weight.quant_state.bitsandbytes__nf4";
constexpr std::string_view fp4State = "weight.quant_state.bitsandbytes__fp4";

/// Its tensors describe themselves, so it needs no declaration.
std::optional<Naming> recognise(const Candidate& candidate)
{
    if (candidate.name() != "weight") {
        return std::nullopt;
    }
    const auto has = [&](std::string_view name) { return candidate.find("weight", name).has_value(); };
    const DType dtype = candidate.tensor.dtype();
    const bool isDeclared = candidate.declaration.method() == "bitsandbytes";
    const bool isFourBits =
        has(nf4State) || has(fp4State) || has("weight.quant_map") || (dtype == DType::UInt8 && isDeclared);
    const bool isEightBits = dtype == DType::Int8 && (isDeclared || has("SCB"));
    if (!isFourBits && !isEightBits) {
        return std::nullopt;
    }
    return Naming{"weight",
                  "weight",
                  {{"SCB"},
                   {"weight_format", Use::Description},
                   {"weight.absmax"},
                   {"weight.nested_absmax"},
                   {"weight.quant_map", Use::Description},
                   {"weight.nested_quant_map", Use::Description},
                   {std::string(nf4State), Use::Description},
                   {std::string(fp4State), Use::Description}}};
}

std::string bytesOf(const SourcePtr& source)
{
    constexpr std::uint64_t longest = 1 << 16;
    if (source->bytes() > longest) {
        mismatch("the tensor that holds its settings is far too long");
    }
    std::string bytes(source->bytes(), '\0');
    source->read({0, source->elements()}, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

Decoding eightBits(Group& group)
{
    group.describe("int8", "bitsandbytes: 8-bit integers with a scale for each row");
    group.requireMatrixOf({DType::Int8});
    if (const SourcePtr layout = group.optional("weight_format");
        layout && bytesOf(layout).find_first_not_of('\0') != std::string::npos) {
        unknownVariant("one of bitsandbytes' tiled layouts");
    }
    const Shape& shape = group.stored()->shape();
    const Shape block = matrixBlock(shape, 1, shape.back());
    const SourcePtr largestCode = constantFloats(std::array{127.0F});
    return {.codes = group.stored(),
            .block = block,
            .scales =
                withGlobalScale(group.scales("SCB", blockCounts(shape, block)), largestCode, GlobalScale::Divides)};
}

Value settingsIn(const SourcePtr& state)
{
    const std::string text = bytesOf(state);
    try {
        return parseJson(text, "quant_state");
    } catch (const Error& error) {
        mismatch("its quant_state is not JSON: " + error.cause());
    }
}

/// The scales are themselves quantized, to 8 bits.
SourcePtr nestedScales(const Group& group, const Value& settings, std::uint64_t count)
{
    const std::uint64_t length = declaredSize(settings["nested_blocksize"], "nested_blocksize");
    const SourcePtr codes = group.required("weight.absmax", {count});
    if (codes->dtype() != DType::UInt8 || !settings["nested_offset"].number()) {
        mismatch("its quant_state says that the scales are nested, but they are not stored so");
    }
    return decodedSource({.codes = codes,
                          .levels = group.scales("weight.nested_quant_map", {256}),
                          .block = {length},
                          .scales = group.scales("weight.nested_absmax", {divideRoundingUp(count, length)}),
                          .commonOffset = static_cast<float>(*settings["nested_offset"].number())},
                         group.logicalKey());
}

Decoding fourBits(Group& group)
{
    const bool isFp4 = group.optional(fp4State) != nullptr;
    const std::string label = isFp4 ? "fp4" : "nf4";
    group.describe(label, "bitsandbytes: 4 bits");
    const Value settings = settingsIn(group.required(isFp4 ? fp4State : nf4State));
    Shape shape;
    for (const Value& size : settings["shape"].items()) {
        shape.push_back(declaredSize(size, "shape"));
    }
    const std::optional<std::uint64_t> count = checkedByteCount(DType::UInt8, shape);
    if (shape.empty() || !count || divideRoundingUp(*count, 2) != group.stored()->bytes()) {
        mismatch(fmt::format("its quant_state gives shape {}, which its {} bytes do not fit", formatIndex(shape),
                             group.stored()->bytes()));
    }
    const std::uint64_t length = declaredSize(settings["blocksize"], "blocksize");
    const std::uint64_t blocks = divideRoundingUp(*count, length);
    const bool isNested = !settings["nested_blocksize"].isNone();
    group.describe(label, fmt::format("bitsandbytes: {} in groups of {}{}", isFp4 ? "FP4" : "NF4", length,
                                      isNested ? ", with quantized scales" : ""));
    if (!isNested && !isFloat(group.required("weight.absmax")->dtype())) {
        mismatch("its absmax is quantized, but its quant_state does not say how");
    }
    return {.codes = nibblesHighFirst(group.stored(), *count),
            .levels = group.scales("weight.quant_map", {16}),
            .block = {length},
            .scales = isNested ? nestedScales(group, settings, blocks) : group.scales("weight.absmax", {blocks}),
            .shape = shape,
            .bits = 4};
}

Decoding decoding(Group& group)
{
    const bool isFourBits = group.stored()->dtype() != DType::Int8 || group.optional("weight.quant_map");
    return isFourBits ? fourBits(group) : eightBits(group);
}

} // namespace

const Scheme bitsandbytes{"bitsandbytes", recognise, decoding};

} // namespace wscope::quantization
