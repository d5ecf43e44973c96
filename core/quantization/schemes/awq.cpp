#include "core/base/text.h"
#include "core/quantization/packing.h"
#include "core/quantization/scheme.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

std::optional<Naming> recognise(const Candidate& candidate)
{
    if (candidate.declaration.method() != "awq" || candidate.name() != "qweight") {
        return std::nullopt;
    }
    return Naming{"qweight", "weight", {{"scales"}, {"qzeros", Use::ZeroPoint}}};
}

Decoding decoding(Group& group)
{
    group.describe("awq", "AWQ");
    const Declaration& declared = group.declaration();
    // quant_config.json, which AutoAWQ once wrote, has other names for the same settings.
    const auto setting = [&](std::string_view name, std::string_view older) -> const Value& {
        return declared.field(declared.field(name).isNone() ? older : name);
    };
    if (const Value& version = setting("version", "format"); version.isText() && toLower(version.text()) != "gemm") {
        unknownVariant(fmt::format("AWQ's layout “{}”", version.text()));
    }
    if (declared.field("zero_point") == Value(false)) {
        unknownVariant("AWQ without zero points");
    }
    if (const Value& backend = declared.field("backend"); toLower(backend.text()) == "llm-awq") {
        unknownVariant("the layout of llm-awq");
    }
    group.requireMatrixOf({DType::Int32});
    const Shape& packed = group.stored()->shape();
    const std::uint64_t bits = declaredSize(setting("bits", "w_bit"), "number of bits");
    if (packed.size() != 2 || bits != 4) {
        mismatch(fmt::format("its settings give {} bits for shape {}, but AWQ packs matrices of 4-bit fields", bits,
                             formatIndex(packed)));
    }
    const Shape shape{8 * packed[1], packed[0]};
    const Shape block{1, declaredGroupSize(setting("group_size", "q_group_size"), shape[1])};
    group.describe("int4", "AWQ: 4-bit integers " + describeBlock(shape, block));
    const std::uint64_t groups = blockCounts(shape, block)[1];
    return {.codes = fieldsDownColumns(transposed(group.stored()), 4, shape[0], true),
            .block = block,
            .scales = transposed(group.scales("scales", {groups, shape[0]})),
            .zeros = fieldsDownColumns(transposed(group.words("qzeros", {groups, packed[1]})), 4, shape[0], true),
            .bits = 4,
            .hasSignedScales = true,
            .rescalesChannels = true};
}

} // namespace

const Scheme awq{"awq", recognise, decoding};

} // namespace wscope::quantization
