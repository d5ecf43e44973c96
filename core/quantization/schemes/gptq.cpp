#include "core/base/text.h"
#include "core/quantization/packing.h"
#include "core/quantization/scheme.h"
#include "core/tensor/mapped_source.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

std::optional<Naming> recognise(const Candidate& candidate)
{
    if (candidate.declaration.method() != "gptq" || candidate.name() != "qweight") {
        return std::nullopt;
    }
    return Naming{"qweight", "weight", {{"scales"}, {"qzeros", Use::ZeroPoint}, {"g_idx", Use::GroupIndex}}};
}

/// The first entry of "dynamic" that matches the module; None if there is none.
Value overridesFor(const Group& group)
{
    for (const auto& [name, overrides] : group.declaration().field("dynamic").fields()) {
        const bool spares = name.starts_with("-:");
        if (group.matches(std::string_view(name).substr(spares || name.starts_with("+:") ? 2 : 0))) {
            if (spares) {
                mismatch("the config's \"dynamic\" spares it, but it is stored quantized");
            }
            return overrides;
        }
    }
    return {};
}

/// The first version stores each zero point less one, and a zero point of 0 wraps round.
SourcePtr plusOne(const SourcePtr& fields, unsigned bits)
{
    return mappedSource(DType::Float32, fields, nullptr, [bits](std::span<double> values, std::span<const double>) {
        for (double& value : values) {
            value = (static_cast<unsigned>(value) + 1) % (1U << bits);
        }
    });
}

Decoding decoding(Group& group)
{
    group.describe("gptq", "GPTQ");
    const Declaration& declared = group.declaration();
    const Value& named = declared.field(declared.field("checkpoint_format").isText() ? "checkpoint_format" : "format");
    const std::string version = named.isText() ? toLower(named.text()) : "gptq";
    if (version != "gptq" && version != "gptq_v2") {
        unknownVariant(fmt::format("GPTQ's layout “{}”", version));
    }
    if (group.stored()->dtype() != DType::Int32 || group.stored()->shape().size() != 2) {
        unknownVariant("a GPTQ layout other than a matrix of int32");
    }
    const Value overrides = overridesFor(group);
    const auto setting = [&](std::string_view name) -> const Value& {
        return overrides[name].isNone() ? declared.field(name) : overrides[name];
    };
    const unsigned bits = declaredBits(setting("bits"), {2, 3, 4, 8});
    const std::uint64_t wordRows = group.stored()->shape()[0];
    const std::uint64_t rows = group.stored()->shape()[1];
    const SourcePtr order = group.optional("g_idx");
    const bool isPadded = order && wordsFor(order->elements(), bits) == wordRows;
    const std::uint64_t columns = isPadded ? order->elements() : wordRows * 32 / bits;
    if (wordsFor(columns, bits) != wordRows) {
        mismatch(fmt::format("its {} rows of words hold no whole number of {}-bit fields", wordRows, bits));
    }
    const Shape block{1, declaredGroupSize(setting("group_size"), columns)};
    const bool isReordered = setting("desc_act").isTrue();
    group.describe(fmt::format("int{}", bits),
                   fmt::format("GPTQ: {}-bit integers {}{}", bits, describeBlock({rows, columns}, block),
                               isReordered ? ", in activation order" : ""));
    const std::uint64_t groups = blockCounts({rows, columns}, block)[1];
    const SourcePtr scales = group.scales("scales", {groups, rows});
    const SourcePtr zeros = fieldsAlongRows(group.words("qzeros", {groups, wordsFor(rows, bits)}), bits, rows);
    return {.codes = fieldsAlongRows(transposed(group.stored()), bits, columns),
            .block = block,
            .scales = transposed(scales),
            .zeros = transposed(version == "gptq" ? plusOne(zeros, bits) : zeros),
            .groupIndex = order || (isReordered && groups > 1) ? group.required("g_idx", {columns}) : nullptr,
            .bits = bits,
            .hasSignedScales = true};
}

} // namespace

const Scheme gptq{"gptq", recognise, decoding};

} // namespace wscope::quantization
