#include "core/conventions/port_names.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/key.h"
#include "core/conventions/key_meaning.h"

#include <algorithm>
#include <array>

namespace wscope {
namespace {

/// Keras numbers a layer's variables, and names the layer after its class. This is the leaf that a number stands for.
std::string_view kerasLeafOf(std::string_view layer, std::string_view number)
{
    constexpr auto ofNorm = std::to_array<std::string_view>({"gamma", "beta", "moving_mean", "moving_variance"});
    constexpr auto ofOthers = std::to_array<std::string_view>({"kernel", "bias"});
    const auto position = static_cast<std::size_t>(parseInteger(number).value_or(-1));
    if (meaningOf(layer).module == ModuleKind::Norm) {
        return position < ofNorm.size() ? ofNorm[position] : "";
    }
    if (contains(layer, "embed")) {
        return position == 0 ? "embeddings" : "";
    }
    // A recurrent cell has a second kernel, and a separable convolution too.
    const bool hasTwoKernels = contains(layer, "cell") || contains(layer, "separable");
    return position < ofOthers.size() && !hasTwoKernels && !isOptimizerKey(layer) ? ofOthers[position] : "";
}

} // namespace

std::string plainSpellingOf(std::string_view key)
{
    for (const std::string_view suffix : {":0", ".raw_value"}) {
        key.remove_suffix(key.ends_with(suffix) ? suffix.size() : 0);
    }
    // Flax NNX wraps each variable, but "value" is also the name of a module of attention.
    if (const std::string_view inner = lastPart(moduleOf(key));
        key.ends_with(".value") && (inner == "bias" || torchLeafOf(inner) != inner)) {
        key = moduleOf(key);
    }
    if (const std::string_view variables = moduleOf(key); variables.ends_with(".vars")) {
        const std::string_view leaf = kerasLeafOf(lastPart(moduleOf(variables)), lastPart(key));
        return leaf.empty() ? std::string(key) : joinKey(moduleOf(variables), leaf);
    }
    if (contains(key, "batch_stats.") && (key.ends_with(".mean") || key.ends_with(".var"))) {
        return joinKey(moduleOf(key), key.ends_with(".mean") ? "running_mean" : "running_var");
    }
    std::string plain = contains(key, "_._") ? replaceAll(key, "_._", ".") : std::string(key);
    std::ranges::replace(plain, '/', '.');
    return plain;
}

std::string_view torchLeafOf(std::string_view leaf)
{
    using Spelling = std::pair<std::string_view, std::string_view>;
    constexpr auto spellings = std::to_array<Spelling>({
        {"scale", "weight"},
        {"gamma", "weight"},
        {"embedding", "weight"},
        {"embeddings", "weight"},
        {"beta", "bias"},
        {"offset", "bias"},
        {"b", "bias"},
        {"mean", "running_mean"},
        {"moving_mean", "running_mean"},
        {"var", "running_var"},
        {"moving_variance", "running_var"},
    });
    if (isKernelLeaf(leaf)) {
        return "weight";
    }
    const auto* found = std::ranges::find(spellings, leaf, &Spelling::first);
    return found == spellings.end() ? leaf : found->second;
}

bool isKernelLeaf(std::string_view leaf)
{
    return leaf == "kernel" || leaf == "depthwise_kernel" || leaf == "w";
}

bool isGraphConstant(std::string_view key)
{
    return key.starts_with('/') && key.ends_with("_output_0") && contains(key, "/Constant");
}

} // namespace wscope
