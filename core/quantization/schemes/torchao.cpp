#include "core/base/json.h"
#include "core/quantization/scheme.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

constexpr std::string_view codesEnding = "_qdata";

/// A parameter "weight" is stored as "_weight_qdata", "_weight_scale" and so on.
std::optional<Naming> recognise(const Candidate& candidate)
{
    const std::string_view name = candidate.name();
    const bool isDeclared = candidate.declaration.method() == "torchao";
    if (!name.starts_with('_') || !name.ends_with(codesEnding) || name.size() <= codesEnding.size() + 1 ||
        (!isDeclared && !isFloat8(candidate.tensor.dtype()))) {
        return std::nullopt;
    }
    const std::string stem(name.substr(0, name.size() - codesEnding.size()));
    return Naming{std::string(name),
                  stem.substr(1),
                  {{stem + "_scale"},
                   {stem + "_zero_point", Use::ZeroPoint},
                   {stem + "_scale_and_zero"},
                   {stem + "_per_tensor_scale"},
                   {stem + "_act_pre_scale"},
                   {stem + "_act_quant_scale", Use::Activation},
                   {stem + "_act_quant_zero_point", Use::Activation}}};
}

Value descriptionOf(const Group& group)
{
    try {
        return parseJson(group.declaration().metadataOf(group.logicalKey()), "its metadata");
    } catch (const Error&) {
        mismatch("the file's metadata does not describe it, so its blocks are not known");
    }
}

Decoding decoding(Group& group)
{
    const std::string label = isFloat8(group.stored()->dtype()) ? "fp8" : "int8";
    group.describe(label, "torchao");
    const std::string stem = fmt::format("_{}", lastPart(group.logicalKey()));
    if (group.declaration().method() != "torchao") {
        return unblockedBytes(group, stem + "_scale");
    }
    const Value description = descriptionOf(group);
    const std::string& type = description["_type"].text();
    if (type != "Int8Tensor" && type != "Float8Tensor") {
        unknownVariant(fmt::format("torchao's {}", description["_type"].display(60)));
    }
    if (type == "Int8Tensor") {
        group.requireMatrixOf({DType::Int8});
    } else {
        group.requireMatrixOf({DType::Float8E4M3, DType::Float8E5M2, DType::Float8E4M3Fnuz, DType::Float8E5M2Fnuz});
    }
    const Shape& shape = group.stored()->shape();
    Decoding result{.codes = group.stored()};
    for (const Value& size : description["_data"]["block_size"].items()) {
        result.block.push_back(declaredSize(size, "block_size"));
    }
    if (result.block.size() != shape.size()) {
        mismatch(
            fmt::format("its block_size is {}, but it has shape {}", formatIndex(result.block), formatIndex(shape)));
    }
    group.describe(label, fmt::format("torchao: {} {}", label, describeBlock(shape, result.block)));
    const Shape counts = blockCounts(shape, result.block);
    result.scales = group.scales(stem + "_scale", counts);
    for (const Value& part : description["_tensor_data_names"].items()) {
        if (part.text() == "zero_point") {
            result.zeros = group.required(stem + "_zero_point", counts);
        } else if (part.text() != "qdata" && part.text() != "scale" && !part.text().starts_with("act_quant_")) {
            unknownVariant(fmt::format("torchao's {}", part.display(60)));
        }
    }
    return result;
}

} // namespace

const Scheme torchao{"torchao", recognise, decoding};

} // namespace wscope::quantization
