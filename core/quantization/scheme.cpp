#include "core/quantization/scheme.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/io/input_errors.h"
#include "core/quantization/packing.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace wscope::quantization {

bool Candidate::isWeightOrStack() const
{
    if (name() == "weight") {
        return tensor.shape().size() >= 2;
    }
    return tensor.shape().size() == 3 && !contains(name(), "scale") && !name().ends_with("bias") &&
           meaningOf(tensor.key).isOfExperts;
}

std::optional<std::size_t> Candidate::find(std::string_view storedName, std::string_view companion) const
{
    const std::string prefix = tensor.key.substr(0, tensor.key.size() - storedName.size());
    if (!storedName.empty()) {
        return index.find(prefix + std::string(companion));
    }
    constexpr std::string_view weight = "weight";
    const std::optional<std::size_t> whole = index.find(fmt::format("{}_{}", prefix, companion));
    return whole || !companion.starts_with("weight_")
               ? whole
               : index.find(prefix + std::string(companion.substr(weight.size())));
}

void mismatch(const std::string& clause)
{
    throw Refusal(Encoding::State::Mismatch, clause);
}

void unknownVariant(const std::string& what)
{
    throw Refusal(Encoding::State::UnknownVariant, fmt::format("it uses {}, which cannot be decoded", what));
}

std::string Group::prefix() const
{
    const std::string& key = m_candidate.tensor.key;
    return key.substr(0, key.size() - m_encoding.storedName.size());
}

std::string Group::module() const
{
    std::string name = prefix();
    if (name.ends_with('.')) {
        name.pop_back();
    }
    return name;
}

void Group::describe(std::string label, std::string summary)
{
    m_encoding.label = std::move(label);
    m_encoding.summary = std::move(summary);
}

SourcePtr Group::optional(std::string_view name) const
{
    const std::optional<std::size_t> position = m_candidate.find(m_encoding.storedName, name);
    return position ? m_candidate.checkpoint.tensors[*position].stored : nullptr;
}

SourcePtr Group::required(std::string_view name) const
{
    SourcePtr source = optional(name);
    if (!source) {
        throw Refusal(Encoding::State::MissingScale,
                      fmt::format("its {} is missing{}", name,
                                  contains(name, "scale") ? "" : ", without which the scales cannot be applied"));
    }
    // A lost shard's tensors have no known shape, and are reported as damage already.
    if (const Error* problem = source->problem()) {
        throw Error(*problem);
    }
    if (!isPlain(source->dtype())) {
        mismatch(fmt::format("its {} is {}", name, nameOf(source->dtype())));
    }
    return source;
}

SourcePtr Group::required(std::string_view name, const Shape& shape) const
{
    SourcePtr source = required(name);
    // Writers differ on whether one number has axes, and on whether a column keeps its last one.
    const bool isOneNumber = source->elements() == 1 && elementCount(shape) == 1;
    const bool isColumn =
        !shape.empty() && shape.back() == 1 && source->shape() == Shape(shape.begin(), shape.end() - 1);
    if (source->shape() != shape && !isOneNumber && !isColumn) {
        mismatch(fmt::format("its {} has shape {}, where the weight and its settings call for {}", name,
                             formatIndex(source->shape()), formatIndex(shape)));
    }
    return reinterpretSource(source, source->dtype(), shape);
}

SourcePtr Group::scales(std::string_view name, const Shape& shape) const
{
    SourcePtr source = required(name, shape);
    if (source->dtype() == DType::UInt8) {
        return reinterpretSource(source, DType::Float8E8M0, shape);
    }
    if (!isFloat(source->dtype())) {
        mismatch(fmt::format("its {} is {}, and not floating-point", name, nameOf(source->dtype())));
    }
    return source;
}

SourcePtr Group::words(std::string_view name, const Shape& shape) const
{
    SourcePtr source = required(name, shape);
    if (source->dtype() != DType::Int32 && source->dtype() != DType::UInt32) {
        mismatch(fmt::format("its {} is {}, and not packed into int32", name, nameOf(source->dtype())));
    }
    return source;
}

SourcePtr Group::globalScale(std::string_view name) const
{
    const SourcePtr source = required(name);
    const Shape& shape = stored()->shape();
    const bool isByMatrix = shape.size() == 3 && source->elements() == shape[0] && !source->shape().empty() &&
                            source->shape()[0] == shape[0];
    return scales(name, isByMatrix ? source->shape() : Shape{1});
}

void Group::requireMatrixOf(std::initializer_list<DType> dtypes) const
{
    if (std::ranges::find(dtypes, stored()->dtype()) == dtypes.end()) {
        mismatch(fmt::format("it is stored as {}, where its settings call for {}", nameOf(stored()->dtype()),
                             nameOf(*dtypes.begin())));
    }
    if (stored()->shape().size() < 2) {
        mismatch(fmt::format("it has shape {}, and is no matrix", formatIndex(stored()->shape())));
    }
}

bool Group::matches(std::string_view pattern) const
{
    const std::optional<bool> matched = declaration().matches(pattern, module());
    if (!matched) {
        unknownVariant("the pattern " + inQuotes(pattern));
    }
    return *matched;
}

std::uint64_t declaredSize(const Value& value, std::string_view name)
{
    // Beyond this, sizes could overflow when they are multiplied by a number of bits.
    constexpr std::uint64_t largest = 1ULL << 40U;
    const double size = value.kind() == Value::Kind::Bool ? 0 : value.number().value_or(0);
    if (size < 1 || size > largest || size != std::floor(size)) {
        mismatch(value.isNone() ? fmt::format("its settings give no {}", name)
                                : fmt::format("its settings give {} as {}", name, value.display(40)));
    }
    return static_cast<std::uint64_t>(size);
}

std::uint64_t declaredGroupSize(const Value& value, std::uint64_t columns)
{
    return value.number() == -1 ? columns : declaredSize(value, "group_size");
}

unsigned declaredBits(const Value& value, std::initializer_list<unsigned> known)
{
    const std::uint64_t bits = declaredSize(value, "number of bits");
    if (std::ranges::find(known, bits) == known.end()) {
        unknownVariant(fmt::format("{} bits", bits));
    }
    return static_cast<unsigned>(bits);
}

Shape declaredBlock(const Value& value, std::string_view name, const Shape& shape)
{
    if (value.items().size() != 2) {
        mismatch(fmt::format("its settings give {} as {}", name, value.display(40)));
    }
    return matrixBlock(shape, declaredSize(value.items()[0], name), declaredSize(value.items()[1], name));
}

bool isFloat8(DType dtype)
{
    return isFloat(dtype) && itemSize(dtype) == 1 && dtype != DType::Float8E8M0;
}

std::string describeBlock(const Shape& shape, const Shape& block)
{
    const Shape counts = blockCounts(shape, block);
    if (shape.size() < 2 || block[block.size() - 2] == 1) {
        return counts.back() == 1 && shape.size() > 1 ? "with a scale for each row"
                                                      : fmt::format("in groups of {}", block.back());
    }
    if (block.back() == shape.back() && block[block.size() - 2] == shape[shape.size() - 2]) {
        return elementCount(counts) == 1 ? "with one scale" : "with a scale for each matrix";
    }
    return fmt::format("in blocks of {} × {}", block[block.size() - 2], block.back());
}

Decoding packedE2M1(const Group& group, std::uint64_t groupSize, std::string_view scaleName)
{
    group.requireMatrixOf({DType::UInt8, DType::Float4E2M1x2});
    const SourcePtr codes = fieldsAlongRows(group.stored(), 4, 2 * group.stored()->shape().back());
    const Shape block = matrixBlock(codes->shape(), 1, groupSize);
    return {.codes = codes,
            .levels = e2m1Levels(),
            .block = block,
            .scales = group.scales(scaleName, blockCounts(codes->shape(), block)),
            .bits = 4};
}

Decoding unblockedBytes(const Group& group, std::string_view scaleName)
{
    const Shape& shape = group.stored()->shape();
    const SourcePtr scales = group.required(scaleName);
    Shape own = scales->shape();
    while (!own.empty() && own.back() == 1) {
        own.pop_back();
    }
    // The scales run along the first axes, and are shared along the rest.
    if (own.size() >= shape.size() || !std::equal(own.begin(), own.end(), shape.begin())) {
        mismatch(fmt::format("its {} has shape {}, which is neither one number nor one for each of the rows of {}",
                             scaleName, formatIndex(scales->shape()), formatIndex(shape)));
    }
    Shape block = shape;
    std::fill_n(block.begin(), own.size(), 1);
    return {.codes = group.stored(), .block = block, .scales = group.scales(scaleName, scales->shape())};
}

} // namespace wscope::quantization
