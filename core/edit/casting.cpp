#include "core/edit/casting.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/operations.h"
#include "core/edit/rounding_source.h"
#include "core/kernels/elements.h"
#include "core/quantization/declaration.h"
#include "core/quantization/recognition.h"
#include "core/quantization/widening.h"
#include "core/tensor/passes.h"
#include "core/tensor/views.h"
#include "core/training/model_config.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/format.h>
#include <map>
#include <numeric>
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
        if (castWhileGathering(*inner(), range, dtype(), out.data())) {
            return;
        }
        forEachChunk(*inner(), range, {}, [&](ElementRange chunk, const std::byte* data) {
            std::byte* target = out.data() + byteCount(dtype(), chunk.first - range.first);
            if (cast(inner()->dtype(), data, dtype(), target, chunk.count, m_onOverflow.value_or(OnOverflow::Allow)) >
                    0 &&
                !m_onOverflow) {
                throwOverflow(chunk, data, target);
            }
        });
    }

    /// A tile of half the bytes can have twice the rows, which halves the reads that gather it.
    ReadHint readHint() const override
    {
        ReadHint hint = inner()->readHint();
        hint.chunkElements *= itemSize(dtype()) < itemSize(inner()->dtype()) ? 2 : 1;
        return hint;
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
                                formatNumber(doubleAt(from, data, i), 7),
                                formatIndex(indexOf(chunk.first + i, shape())), nameOf(dtype()),
                                formatNumber(rangeOf(dtype()).largest, 7)),
                    "choose a wider dtype, or have such values clamped or their tensors kept (--on-overflow clamp or "
                    "keep-dtype)");
    }

    std::string m_key;
    std::optional<OnOverflow> m_onOverflow;
};

SourcePtr unrounded(const SourcePtr& source, DType target)
{
    const auto* rounding = dynamic_cast<const RoundingSource*>(source.get());
    const DType wide = target == DType::Float64 ? target : DType::Float32;
    return rounding != nullptr ? rounding->widened(wide) : source;
}

/// An fp8 weight can change to another fp8 dtype and keep its scales.
bool keepsScales(const Tensor& tensor, DType dtype)
{
    const auto isFloat8 = [](DType one) { return isFloat(one) && itemSize(one) == 1; };
    return tensor.isEncoded() && isFloat8(dtype) && isFloat8(tensor.dtype()) && tensor.encoding->codeBits == 8;
}

/// Refuses to round what a weight that stays quantized depends on.
void requireExact(const Tensor& companion, DType dtype)
{
    if (isNeededByWeight(companion) &&
        !(isFloat(companion.dtype()) && isFloat(dtype) && holdsExactly(dtype, companion.dtype()))) {
        throw Error(
            ErrorKind::Invalid, companion.key,
            fmt::format("it belongs to a quantized weight, whose values a cast to {} would change", nameOf(dtype)),
            "cast the weight itself, which decodes it");
    }
}

} // namespace

bool holdsFloats(const Tensor& tensor)
{
    const DTypeKind kind = infoOf(tensor.dtype()).kind;
    return tensor.isEncoded() || kind == DTypeKind::Float || kind == DTypeKind::Block || kind == DTypeKind::Affine;
}

std::vector<bool> sparedFromCasts(const Checkpoint& checkpoint)
{
    std::vector<bool> spared;
    spared.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        const bool isStep = lastPart(tensor.key) == "step" && tensor.elements() == 1;
        const bool isUnknown = tensor.isEncoded() && tensor.encoding->state == Encoding::State::UnknownScheme;
        spared.push_back(!holdsFloats(tensor) || isStep || tensor.isCompanion || isUnknown ||
                         quantization::isMarker(tensor));
    }
    return spared;
}

bool isChangedByCast(const Tensor& tensor, std::optional<DType> dtype)
{
    // bitsandbytes may label its packed codes with the very dtype that is asked for.
    return dtype && (dtype != tensor.dtype() || (tensor.isEncoded() && !keepsScales(tensor, *dtype)));
}

DType computingDTypeOf(const Checkpoint& checkpoint)
{
    const std::optional<DType> declared = configDTypeOf(checkpoint);
    return declared && isFloat(*declared) && itemSize(*declared) > 1 ? *declared : DType::Float32;
}

void notePartlyQuantized(Checkpoint& checkpoint, std::vector<std::string> decodedKeys)
{
    if (!decodedKeys.empty() && quantization::isDeclared(checkpoint)) {
        checkpoint.findings.push_back(
            {.check = "partly-quantized",
             .severity = Severity::Warning,
             .keys = decodedKeys,
             .message = fmt::format("The config still declares as quantized what an edit has decoded: {}.",
                                    listOf(decodedKeys)),
             .why = "A loader may look for scales that are gone, and fill them in at random.",
             .remedy = "Export the whole model with one dtype, or quantize it again."});
    }
}

const SourcePtr& castInput(const Tensor& tensor, DType dtype)
{
    return keepsScales(tensor, dtype) ? tensor.stored : tensor.values;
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
    boost::unordered_flat_map<std::pair<SourcePtr, DType>, SourcePtr> made;
    const auto castOf = [&](const Tensor& tensor, DType dtype) {
        const SourcePtr& input = castInput(tensor, dtype);
        SourcePtr& result = made[{input, dtype}];
        if (!result) {
            result = input->dtype() == dtype
                         ? input
                         : std::make_shared<CastingSource>(unrounded(input, dtype), dtype, tensor.key, onOverflow);
        }
        return result;
    };
    bool anyDecoded = false;
    bool anyRecoded = false;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        Tensor& tensor = checkpoint.tensors[i];
        if (!isChangedByCast(tensor, dtypes[i])) {
            continue;
        }
        if (const Error* problem = tensor.isEncoded() ? tensor.values->problem() : nullptr) {
            throw Error(*problem);
        }
        if (tensor.isEncoded() && !keepsScales(tensor, *dtypes[i])) {
            replaceWithDecoded(tensor, castOf(tensor, *dtypes[i]));
            anyDecoded = true;
            continue;
        }
        requireExact(tensor, *dtypes[i]);
        anyRecoded = anyRecoded || tensor.encoding;
        tensor.stored = castOf(tensor, *dtypes[i]);
        tensor.values = makeTensor(tensor.key, tensor.stored).values;
    }
    std::vector<std::size_t> positions(checkpoint.tensors.size());
    std::iota(positions.begin(), positions.end(), 0);
    if (anyDecoded) {
        positions = removeSpentCompanions(checkpoint);
    }
    if (anyRecoded) {
        attachEncodings(checkpoint);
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
    std::vector<std::string> decoded;
    for (const Tensor& tensor : checkpoint.tensors) {
        dtypes.push_back(chosen.contains(tensor.stored) ? dtype : std::nullopt);
        if (dtypes.back() && tensor.isEncoded() && !keepsScales(tensor, *dtype)) {
            decoded.push_back(logicalKeyOf(tensor));
        }
        atRisk.push_back(!clamps && dtypes.back() && tensor.isReadable() &&
                         mayOverflow(castInput(tensor, *dtype)->dtype(), *dtype));
    }
    const std::optional<DType> before = mainDTypeOf(checkpoint, linkParameters(checkpoint));
    const std::vector<std::size_t> positions =
        castTensors(checkpoint, dtypes, clamps ? std::optional(OnOverflow::Clamp) : std::nullopt);
    notePartlyQuantized(checkpoint, std::move(decoded));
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
    if (mainDTypeOf(checkpoint, linkParameters(checkpoint)) != before || positions.size() < dtypes.size()) {
        declareMainDType(checkpoint);
    }
}

} // namespace wscope
