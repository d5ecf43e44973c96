#include "core/edit/casting.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/operations.h"
#include "core/kernels/elements.h"
#include "core/tensor/passes.h"
#include "core/training/model_config.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <unordered_set>

namespace wscope {
namespace {

class CastingSource final : public DerivedSource {
public:
    CastingSource(const SourcePtr& input, DType dtype, std::string key, std::optional<OnOverflow> onOverflow)
        : DerivedSource(dtype, input->shape(), input), m_key(std::move(key)), m_onOverflow(onOverflow)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        forEachChunk(*inner(), range, {}, [&](ElementRange chunk, const std::byte* data) {
            std::byte* target = out.data() + byteCount(dtype(), chunk.first - range.first);
            if (cast(inner()->dtype(), data, dtype(), target, chunk.count, m_onOverflow.value_or(OnOverflow::Allow)) >
                    0 &&
                !m_onOverflow) {
                throwOverflow(chunk, data, target);
            }
        });
    }

private:
    [[noreturn]] void throwOverflow(ElementRange chunk, const std::byte* data, std::byte* spare) const
    {
        const DType from = inner()->dtype();
        std::size_t i = 0;
        while (i + 1 < chunk.count && cast(from, data + i * itemSize(from), dtype(), spare, 1) == 0) {
            ++i;
        }
        throw Error(ErrorKind::Overflow, m_key,
                    fmt::format("{} at {} does not fit in {}, whose largest value is {}",
                                formatNumber(static_cast<double>(exactValue(from, data, i)), 7),
                                formatIndex(indexOf(chunk.first + i, shape())), nameOf(dtype()),
                                formatNumber(rangeOf(dtype()).largest, 7)),
                    "choose a wider dtype, or have such values clamped or their tensors kept (--on-overflow clamp or "
                    "keep-dtype)");
    }

    std::string m_key;
    std::optional<OnOverflow> m_onOverflow;
};

std::string_view moduleOf(std::string_view key)
{
    return key.substr(0, key.size() - lastPart(key).size());
}

bool isNamedAsScale(std::string_view key)
{
    const std::string_view name = lastPart(key);
    return name.starts_with("weight_scale") || name == "input_scale" || name == "scales" || name == "scale" ||
           name == "SCB" || name == "scale_weight" || name == "scale_input" || name == "weight_global_scale";
}

bool isQuantizedWeight(const Tensor& tensor)
{
    const bool narrow = itemSize(tensor.dtype()) == 1 || !isFloat(tensor.dtype());
    return narrow && contains(lastPart(tensor.key), "weight") && !isNamedAsScale(tensor.key);
}

/// Those that a weight's values apply, whatever their names.
std::unordered_set<SourcePtr> scalesIn(const Checkpoint& checkpoint)
{
    std::unordered_set<SourcePtr> scales;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (tensor.isEncoded()) {
            scales.insert(tensor.encoding->scales);
        }
    }
    return scales;
}

void dropQuantization(Checkpoint& checkpoint, const std::unordered_set<std::string>& dequantizedModules,
                      const std::unordered_set<SourcePtr>& spentScales, std::vector<std::size_t>& positions)
{
    std::vector<Tensor> kept;
    const std::unordered_set<SourcePtr> needed = scalesIn(checkpoint);
    std::erase_if(positions, [&](std::size_t i) {
        const Tensor& tensor = checkpoint.tensors[i];
        return !needed.contains(tensor.stored) &&
               (spentScales.contains(tensor.stored) ||
                (isNamedAsScale(tensor.key) && dequantizedModules.contains(std::string(moduleOf(tensor.key)))));
    });
    kept.reserve(positions.size());
    for (const std::size_t i : positions) {
        kept.push_back(std::move(checkpoint.tensors[i]));
    }
    checkpoint.tensors = std::move(kept);
    if (needed.empty() && std::ranges::none_of(checkpoint.tensors, isQuantizedWeight)) {
        std::erase_if(checkpoint.values,
                      [](const PlainValue& value) { return isUnder(value.key, "config.quantization_config"); });
    }
}

} // namespace

bool holdsFloats(const Tensor& tensor)
{
    const DTypeKind kind = infoOf(tensor.dtype()).kind;
    return kind == DTypeKind::Float || kind == DTypeKind::Block || kind == DTypeKind::Affine;
}

std::vector<bool> sparedFromCasts(const Checkpoint& checkpoint)
{
    std::unordered_set<std::string_view> quantizedModules;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (isQuantizedWeight(tensor)) {
            quantizedModules.insert(moduleOf(tensor.key));
        }
    }
    const std::unordered_set<SourcePtr> scales = scalesIn(checkpoint);
    std::vector<bool> spared;
    spared.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        const bool isStep = lastPart(tensor.key) == "step" && tensor.elements() == 1;
        const bool isScale = isNamedAsScale(tensor.key) && quantizedModules.contains(moduleOf(tensor.key));
        spared.push_back(!holdsFloats(tensor) || isStep || isScale || scales.contains(tensor.stored));
    }
    return spared;
}

const SourcePtr& castInput(const Tensor& tensor, DType dtype)
{
    return tensor.isEncoded() && itemSize(dtype) == 1 ? tensor.stored : tensor.values;
}

bool mayOverflow(DType from, DType to)
{
    const NumericRange source = rangeOf(from);
    const NumericRange target = rangeOf(to);
    return source.largest > target.largest || source.lowest < target.lowest ||
           (source.hasInfinity && !target.hasInfinity);
}

std::vector<std::size_t> castTensors(Checkpoint& checkpoint, std::span<const std::optional<DType>> dtypes,
                                     std::optional<OnOverflow> onOverflow)
{
    std::map<std::pair<SourcePtr, DType>, SourcePtr> made;
    std::unordered_set<std::string> dequantizedModules;
    std::unordered_set<SourcePtr> spentScales;
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        Tensor& tensor = checkpoint.tensors[i];
        positions.push_back(i);
        if (!dtypes[i] || dtypes[i] == tensor.dtype()) {
            continue;
        }
        const SourcePtr& input = castInput(tensor, *dtypes[i]);
        if (tensor.isEncoded() && input == tensor.values) {
            dequantizedModules.emplace(moduleOf(tensor.key));
            spentScales.insert(tensor.encoding->scales);
        }
        SourcePtr& result = made[{input, *dtypes[i]}];
        if (!result) {
            result = input->dtype() == dtypes[i]
                         ? input
                         : std::make_shared<CastingSource>(input, *dtypes[i], tensor.key, onOverflow);
        }
        const bool isPickledArray = tensor.isPickledArray;
        tensor = makeTensor(std::move(tensor.key), result, std::move(tensor.nesting));
        tensor.isPickledArray = isPickledArray;
    }
    if (!dequantizedModules.empty()) {
        dropQuantization(checkpoint, dequantizedModules, spentScales, positions);
    }
    return positions;
}

void operations::cast(Checkpoint& checkpoint, const Arguments& arguments, const Job& job)
{
    const std::optional<DType> dtype = parseDType(arguments.text("dtype"));
    if (!dtype || !isPlain(*dtype)) {
        refuse(fmt::format("tensors cannot be cast to '{}'", arguments.text("dtype")),
               "choose a floating-point, integer or bool dtype");
    }
    const std::vector<std::string> keys = arguments.texts("keys");
    const std::unordered_set<std::string_view> named(keys.begin(), keys.end());
    const std::vector<bool> spared = sparedFromCasts(checkpoint);
    std::unordered_set<SourcePtr> chosen;
    for (const std::size_t i : tensorsUnder(checkpoint, keys)) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (named.contains(tensor.key) && !holdsFloats(tensor)) {
            requirePlain(tensor);
        }
        if (named.contains(tensor.key) || !spared[i]) {
            chosen.insert(tensor.stored);
        }
    }
    if (chosen.empty()) {
        refuse("there is no floating-point tensor to cast", "name a tensor itself to cast integers");
    }
    const bool clamps = arguments.flag("clamp");
    std::vector<std::optional<DType>> dtypes;
    std::vector<bool> atRisk;
    for (const Tensor& tensor : checkpoint.tensors) {
        dtypes.push_back(chosen.contains(tensor.stored) ? dtype : std::nullopt);
        atRisk.push_back(!clamps && dtypes.back() && tensor.isReadable() &&
                         mayOverflow(castInput(tensor, *dtype)->dtype(), *dtype));
    }
    const std::optional<DType> before = mainDTypeOf(checkpoint, linkParameters(checkpoint));
    const std::vector<std::size_t> positions =
        castTensors(checkpoint, dtypes, clamps ? std::optional(OnOverflow::Clamp) : std::nullopt);
    std::vector<SourcePtr> toTry;
    for (std::size_t i = 0; i < positions.size(); ++i) {
        if (atRisk[positions[i]]) {
            toTry.push_back(checkpoint.tensors[i].stored);
        }
    }
    try {
        tryReading(toTry, job);
    } catch (const Error& error) {
        throw error.kind() != ErrorKind::Overflow
            ? error
            : Error(ErrorKind::Invalid, error.where(), error.cause(), "choose a wider dtype, or clamp such values");
    }
    if (mainDTypeOf(checkpoint, linkParameters(checkpoint)) != before) {
        declareMainDType(checkpoint);
    }
}

} // namespace wscope
