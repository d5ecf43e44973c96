#include "core/base/text.h"
#include "core/quantization/scheme.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

std::optional<Naming> recognise(const Candidate& candidate)
{
    if (!candidate.declaration.method().starts_with("modelopt") || itemSize(candidate.tensor.dtype()) != 1 ||
        !candidate.isWeightOrStack()) {
        return std::nullopt;
    }
    return Naming{
        candidate.weightName(), candidate.weightName(), {{"weight_scale"}, {"weight_scale_2"}, {"pre_quant_scale"}}};
}

Decoding nvfp4(Group& group, bool smoothsInputs)
{
    const Value& declared = group.declaration().field("group_size");
    // The format itself has groups of 16, and newer configs do not repeat that.
    const std::uint64_t size = declared.isNone() ? 16 : declaredSize(declared, "group_size");
    group.describe("nvfp4", fmt::format("ModelOpt: NVFP4 in groups of {}", size));
    Decoding result = packedE2M1(group, size, "weight_scale");
    if (result.scales->dtype() == DType::Float8E8M0) {
        mismatch("its weight_scale has the dtype of another format");
    }
    result.scales = withGlobalScale(result.scales, group.globalScale("weight_scale_2"), GlobalScale::Multiplies);
    result.rescalesChannels = smoothsInputs;
    return result;
}

Decoding floats(Group& group, bool isByRow)
{
    group.describe("fp8", isByRow ? "ModelOpt: fp8 with a scale for each row" : "ModelOpt: fp8 with one scale");
    group.requireMatrixOf({DType::Float8E4M3});
    const Shape& shape = group.stored()->shape();
    if (isByRow) {
        group.scales("weight_scale", blockCounts(shape, matrixBlock(shape, 1, shape.back())));
    } else {
        group.globalScale("weight_scale");
    }
    return unblockedBytes(group, "weight_scale");
}

Decoding ofAlgorithm(Group& group, const std::string& algorithm)
{
    if (algorithm == "nvfp4" || algorithm == "nvfp4_awq") {
        return nvfp4(group, algorithm == "nvfp4_awq");
    }
    if (algorithm == "fp8" || algorithm == "fp8_per_channel_per_token") {
        return floats(group, algorithm != "fp8");
    }
    unknownVariant(fmt::format("ModelOpt's algorithm “{}”", group.declaration().field("quant_algo").display(40)));
}

Decoding decoding(Group& group)
{
    group.describe("quantized", "ModelOpt");
    Decoding result = ofAlgorithm(group, toLower(group.declaration().field("quant_algo").text()));
    // It multiplies the layer's inputs, which is the same as multiplying the weight's columns.
    if (group.optional("pre_quant_scale")) {
        result.columnFactors = group.scales("pre_quant_scale", {result.codes->shape().back()});
    }
    return result;
}

} // namespace

const Scheme modelOpt{"modelopt", recognise, decoding};

} // namespace wscope::quantization
