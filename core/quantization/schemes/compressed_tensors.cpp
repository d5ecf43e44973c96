#include "core/conventions/key_meaning.h"
#include "core/quantization/packing.h"
#include "core/quantization/scheme.h"
#include "core/tensor/derived_sources.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

std::optional<Naming> recognise(const Candidate& candidate)
{
    const std::string& method = candidate.declaration.method();
    const DType dtype = candidate.tensor.dtype();
    const bool isUnpacked = (isFloat8(dtype) || dtype == DType::Int8) && candidate.isWeightOrStack();
    const bool isPacked = candidate.name() == "weight_packed";
    if ((method != "compressed-tensors" && method != "compressed_tensors") || (!isPacked && !isUnpacked)) {
        return std::nullopt;
    }
    return Naming{isPacked ? "weight_packed" : candidate.weightName(),
                  isPacked ? "weight" : candidate.weightName(),
                  {{"weight_scale"},
                   {"weight_global_scale"},
                   {"weight_zero_point", Use::ZeroPoint},
                   {"weight_g_idx", Use::GroupIndex},
                   {"weight_shape", Use::Description}}};
}

/// In rising order of precedence.
enum class Match { None, OtherClass, Class, Pattern, Name };

Match matchOf(const Group& group, const std::string& module, const std::string& target)
{
    if (target == module) {
        return Match::Name;
    }
    if (target.starts_with("re:")) {
        return group.matches(std::string_view(target).substr(3)) ? Match::Pattern : Match::None;
    }
    if (target.empty() || target[0] < 'A' || target[0] > 'Z' || target.find('.') != std::string::npos) {
        return Match::None;
    }
    // Files do not record a module's class, but its name tells an embedding from the rest.
    return meaningOf(group.logicalKey()).isEmbedding() == target.ends_with("Embedding") ? Match::Class
                                                                                        : Match::OtherClass;
}

/// The entry of config_groups that the module belongs to.
Value configGroupOf(const Group& group)
{
    const std::string module = group.module();
    for (const Value& ignored : group.declaration().field("ignore").items()) {
        if (matchOf(group, module, ignored.text()) >= Match::Pattern) {
            mismatch("the config's \"ignore\" spares it, but it is stored quantized");
        }
    }
    Match best = Match::None;
    const Value* chosen = nullptr;
    for (const auto& [name, settings] : group.declaration().field("config_groups").fields()) {
        for (const Value& target : settings["targets"].items()) {
            if (const Match match = matchOf(group, module, target.text());
                match > best && settings["weights"].isDict()) {
                best = match;
                chosen = &settings;
            }
        }
    }
    if (chosen == nullptr) {
        mismatch("no entry of the config's \"config_groups\" targets it, but it is stored quantized");
    }
    return *chosen;
}

Shape blockOf(const Value& weights, const Shape& shape)
{
    const std::string& strategy = weights["strategy"].text();
    if (strategy == "tensor") {
        return matrixBlock(shape, shape[shape.size() - 2], shape.back());
    }
    if (strategy == "channel") {
        return matrixBlock(shape, 1, shape.back());
    }
    if (strategy == "group" || strategy == "tensor_group") {
        return matrixBlock(shape, 1, declaredGroupSize(weights["group_size"], shape.back()));
    }
    if (strategy == "block") {
        return declaredBlock(weights["block_structure"], "block_structure", shape);
    }
    unknownVariant(fmt::format("the strategy “{}”", weights["strategy"].display(40)));
}

bool isSymmetric(const Value& weights)
{
    return weights["symmetric"] != Value(false);
}

Decoding unpacked(Group& group, const Value& weights)
{
    const bool isInteger = weights["type"].text() != "float";
    if (isInteger) {
        group.requireMatrixOf({DType::Int8});
    } else {
        group.requireMatrixOf({DType::Float8E4M3, DType::Float8E5M2, DType::Float8E4M3Fnuz, DType::Float8E5M2Fnuz});
    }
    const unsigned bits = declaredBits(weights["num_bits"], {2, 3, 4, 5, 6, 7, 8});
    const Shape& shape = group.stored()->shape();
    const Shape block = blockOf(weights, shape);
    const Shape counts = blockCounts(shape, block);
    const SourcePtr scales = group.scales("weight_scale", counts);
    const std::string floatLabel = scales->dtype() == DType::Float8E8M0 ? "mxfp8" : "fp8";
    const std::string label = isInteger ? fmt::format("int{}", bits) : floatLabel;
    group.describe(label, fmt::format("compressed-tensors: {} {}", label, describeBlock(shape, block)));
    return {.codes = group.stored(),
            .block = block,
            .scales = scales,
            .zeros = isSymmetric(weights) ? nullptr : group.required("weight_zero_point", counts),
            .bits = bits,
            .hasSignedScales = isInteger};
}

Decoding packedFloats(Group& group, const Value& weights, bool hasGlobalScale)
{
    const std::uint64_t size = declaredSize(weights["group_size"], "group_size");
    group.describe(hasGlobalScale ? "nvfp4" : "mxfp4",
                   fmt::format("compressed-tensors: {} in groups of {}", hasGlobalScale ? "NVFP4" : "MXFP4", size));
    if (weights["num_bits"] != Value(4) || !isSymmetric(weights)) {
        mismatch("its format is for symmetric 4-bit floats, but its settings are not");
    }
    Decoding result = packedE2M1(group, size, "weight_scale");
    if (hasGlobalScale == (result.scales->dtype() == DType::Float8E8M0)) {
        mismatch("its weight_scale has the dtype of another format");
    }
    if (hasGlobalScale) {
        result.scales = withGlobalScale(result.scales, group.globalScale("weight_global_scale"), GlobalScale::Divides);
    }
    return result;
}

Shape recordedShape(const Group& group, unsigned bits)
{
    const Shape& packed = group.stored()->shape();
    if (!group.optional("weight_shape")) {
        mismatch("its weight_shape is missing");
    }
    Shape shape(packed.size());
    castSource(group.required("weight_shape", {packed.size()}), DType::UInt64)
        ->read({0, shape.size()}, std::as_writable_bytes(std::span(shape)));
    if (!std::equal(shape.begin(), shape.end() - 1, packed.begin()) || shape.back() > 32 * packed.back() ||
        wordsFor(shape.back(), bits) != packed.back()) {
        mismatch(fmt::format("its weight_shape is {}, which {} words of {}-bit fields do not fit", formatIndex(shape),
                             formatIndex(packed), bits));
    }
    return shape;
}

Decoding packedIntegers(Group& group, const Value& weights)
{
    group.requireMatrixOf({DType::Int32});
    const unsigned bits = declaredBits(weights["num_bits"], {1, 2, 3, 4, 5, 6, 7, 8});
    const Shape shape = recordedShape(group, bits);
    const Shape block = blockOf(weights, shape);
    const Shape counts = blockCounts(shape, block);
    group.describe(fmt::format("int{}", bits),
                   fmt::format("compressed-tensors: {}-bit integers {}", bits, describeBlock(shape, block)));
    Decoding result{.codes = fieldsAlongRows(group.stored(), bits, shape.back()),
                    .block = block,
                    .scales = group.scales("weight_scale", counts),
                    .bits = bits,
                    .hasSignedScales = true};
    const std::string& strategy = weights["strategy"].text();
    if (isSymmetric(weights)) {
        result.commonZero = static_cast<float>(1U << (bits - 1));
    } else if (strategy == "group" || strategy == "channel") {
        Shape words = counts;
        const std::uint64_t rows = std::exchange(words[words.size() - 2], wordsFor(counts[counts.size() - 2], bits));
        result.zeros = fieldsDownColumns(group.words("weight_zero_point", words), bits, rows);
    } else {
        unknownVariant(fmt::format("zero points with the strategy “{}”", strategy));
    }
    return result;
}

Decoding ofFormat(Group& group, const std::string& format, const Value& weights)
{
    if (format == "pack-quantized") {
        return packedIntegers(group, weights);
    }
    if (format == "nvfp4-pack-quantized" || format == "mxfp4-pack-quantized") {
        return packedFloats(group, weights, format.starts_with("nv"));
    }
    if (format == "float-quantized" || format == "int-quantized" || format == "mxfp8-quantized" ||
        format == "naive-quantized") {
        return unpacked(group, weights);
    }
    unknownVariant(fmt::format("compressed-tensors' format “{}”", format));
}

Decoding decoding(Group& group)
{
    group.describe("quantized", "compressed-tensors");
    // A loader undoes such rotations as it runs, so the weights alone are not the model.
    if (!group.declaration().field("transform_config").fields().empty()) {
        unknownVariant("a transform_config");
    }
    const Value settings = configGroupOf(group);
    const Value& weights = settings["weights"];
    const Value& format = settings["format"].isText() ? settings["format"] : group.declaration().field("format");
    Decoding result = ofFormat(group, format.text(), weights);
    const bool isReordered = weights["actorder"].text() == "group" || weights["actorder"].isTrue();
    if (isReordered || group.optional("weight_g_idx")) {
        result.groupIndex = group.required("weight_g_idx", {result.codes->shape().back()});
    }
    return result;
}

} // namespace

const Scheme compressedTensors{"compressed-tensors", recognise, decoding};

} // namespace wscope::quantization
