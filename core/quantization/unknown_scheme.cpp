#include "core/quantization/unknown_scheme.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/io/input_errors.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <map>

namespace wscope::quantization {
namespace {

/// What the keys of one group start with. Some schemes put their tensors under "weight", and gpt-oss has several
/// stacks in one module.
std::string_view prefixOf(std::string_view key)
{
    if (const std::size_t weight = key.rfind(".weight."); weight != std::string_view::npos) {
        return key.substr(0, weight + 1);
    }
    if (key.ends_with("_blocks")) {
        return key.substr(0, key.rfind('_'));
    }
    return key.substr(0, key.size() - lastPart(key).size());
}

bool isNamedAsScale(std::string_view name)
{
    constexpr std::array words{"scale", "absmax", "codebook", "SCB", "zero"};
    return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
}

bool isNamedAsPacked(std::string_view name)
{
    return name == "qweight" || name == "weight_packed";
}

/// By prefix, the largest tensor that could be a weight's codes.
std::map<std::string_view, std::size_t> candidatesIn(const Checkpoint& checkpoint, bool isDeclared)
{
    std::map<std::string_view, std::size_t> largest;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        const std::size_t rank = tensor.shape().size();
        const bool isPlainFloat8 = isFloat(tensor.dtype()) && !isDeclared;
        if (tensor.encoding || !mayHoldCodes(tensor.dtype()) || rank < (isDeclared ? 1 : 2) || isPlainFloat8 ||
            tensor.elements() == 0 || isBuffer(tensor.key, rank) || isOptimizerKey(tensor.key) || isMarker(tensor) ||
            isNamedAsScale(lastPart(tensor.key)) || lastPart(tensor.key).ends_with("bias")) {
            continue;
        }
        const auto [place, isNew] = largest.try_emplace(prefixOf(tensor.key), i);
        if (!isNew && tensor.bytes() > checkpoint.tensors[place->second].bytes()) {
            place->second = i;
        }
    }
    return largest;
}

void giveVerdict(Encoding& encoding, const Declaration& declaration, bool isKnownMethod, bool hasScales)
{
    encoding.scheme = "unknown";
    encoding.label = "unknown";
    encoding.state = isKnownMethod ? Encoding::State::UnknownVariant : Encoding::State::UnknownScheme;
    if (!declaration.method().empty()) {
        const std::string method = inQuotes(declaration.method());
        encoding.summary = fmt::format("An unknown {} {}", isKnownMethod ? "variant of" : "scheme,", method);
        encoding.fault =
            fmt::format("it is quantized by an unknown {} {}", isKnownMethod ? "variant of" : "scheme,", method);
    } else if (hasScales) {
        encoding.summary = "An unknown scheme";
        encoding.fault = "it is quantized by an unknown scheme, as no config says which";
    } else {
        encoding.summary = "Packed codes";
        encoding.state = Encoding::State::MissingScale;
        encoding.fault = "it is packed, but its scales are missing";
    }
}

} // namespace

bool mayHoldCodes(DType dtype)
{
    const DTypeKind kind = infoOf(dtype).kind;
    if (kind == DTypeKind::Signed || kind == DTypeKind::Unsigned) {
        return itemSize(dtype) <= 4;
    }
    return isFloat8(dtype) || dtype == DType::Float4E2M1x2;
}

std::vector<UnknownGroup> unknownGroupsIn(const Checkpoint& checkpoint, const Declaration& declaration,
                                          bool isKnownMethod)
{
    const bool isDeclared = !declaration.method().empty();
    std::map<std::string_view, UnknownGroup> groups;
    for (const auto& [prefix, weight] : candidatesIn(checkpoint, isDeclared)) {
        groups[prefix].weight = weight;
    }
    for (std::size_t i = 0; !groups.empty() && i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        const std::string_view key = tensor.key;
        auto found = key.ends_with("_scales") ? groups.find(key.substr(0, key.rfind('_'))) : groups.end();
        found = found != groups.end() ? found : groups.find(prefixOf(key));
        // At the top level, the other tensors are not a module's but the whole model's.
        if (found != groups.end() && found->second.weight != i && !tensor.encoding && !key.ends_with("bias") &&
            (!found->first.empty() || isNamedAsScale(key))) {
            const std::string name(key.substr(found->first.size()));
            found->second.companions.push_back(i);
            found->second.encoding.companions.push_back({name, Use::Description, tensor.stored});
        }
    }
    std::vector<UnknownGroup> found;
    for (auto& [prefix, group] : groups) {
        const Tensor& weight = checkpoint.tensors[group.weight];
        const std::string name = weight.key.substr(prefix.size());
        const bool hasScales = std::ranges::any_of(group.encoding.companions, [](const Encoding::Companion& companion) {
            return isNamedAsScale(companion.name);
        });
        // A table of integers is no weight, unless it is named as one or a config speaks of quantizing.
        const bool isNamedAsWeight =
            contains(name, "weight") || name.ends_with("blocks") || name == "W_q" || name == "codes";
        const bool isQuantized = isDeclared ? hasScales || (isNamedAsWeight && !isFloat(weight.dtype()))
                                            : (hasScales && isNamedAsWeight) || isNamedAsPacked(name);
        if (isQuantized) {
            group.encoding.storedName = name;
            group.encoding.logicalName = name;
            giveVerdict(group.encoding, declaration, isKnownMethod, hasScales);
            found.push_back(std::move(group));
        }
    }
    return found;
}

} // namespace wscope::quantization
