#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/linear_layers.h"
#include "core/export/plan/dtype_choice.h"
#include "core/export/plan/stage.h"
#include "core/formats/side_files/side_files.h"
#include "core/quantization/declaration.h"
#include "core/quantization/rounding.h"
#include "core/training/parameters.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <map>

namespace wscope {
namespace {

using quantization::Rounding;

/// A row is held in memory whole.
constexpr std::uint64_t longestRow = 1 << 22;

void requireModelFolder(const Checkpoint& checkpoint, const ExportOptions& options)
{
    if (!infoOf(options.target).takesSideFiles || !infoOf(options.target).hasTextMetadata) {
        throw Error(ErrorKind::Invalid, options.output, "a quantized model is a folder of safetensors with its config",
                    "name a folder as the output");
    }
    if (checkpoint.findFile("config.json") == nullptr) {
        throw Error(ErrorKind::Invalid, checkpoint.location, "there is no config.json to declare the quantization in",
                    "take it from the model's folder (--config-from)");
    }
    const auto kept = std::ranges::find_if(checkpoint.tensors, &Tensor::isEncoded);
    if (kept != checkpoint.tensors.end()) {
        throw Error(ErrorKind::Invalid, kept->key,
                    fmt::format("it would stay quantized in another way ({})", kept->encoding->summary),
                    "give it a floating-point dtype (--cast), as one config cannot declare both");
    }
}

struct Choice {
    std::vector<bool> quantized;     // by tensor
    std::vector<std::string> spared; // linear modules
};

Choice choose(const Checkpoint& checkpoint, const Rounding& rounding, StageContext& context)
{
    const ParameterLinks links = linkParameters(checkpoint);
    const LinearLayers layers(checkpoint);
    std::map<const TensorSource*, int> names;
    for (const Tensor& tensor : checkpoint.tensors) {
        ++names[tensor.stored.get()];
    }
    Choice choice{.quantized = std::vector<bool>(checkpoint.tensors.size())};
    std::vector<std::string> ragged;
    std::vector<std::string> stacked;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (links.parts[i] != Part::Weight || !isFloat(tensor.dtype())) {
            continue;
        }
        if (tensor.shape().size() == 3 && meaningOf(tensor.key).isOfExperts) {
            stacked.push_back(tensor.key);
        }
        if (!LinearLayers::mayBeLinear(tensor)) {
            continue;
        }
        const auto excepts = [&](const CastRule& rule) { return appliesTo(rule, tensor, context.origins[i]); };
        const bool isWanted = layers.isProjection(tensor) && names[tensor.stored.get()] == 1 &&
                              std::ranges::none_of(context.options.casts, excepts);
        const std::uint64_t columns = tensor.shape()[1];
        choice.quantized[i] = isWanted && rounding.fits(columns) && columns <= longestRow;
        if (isWanted && !choice.quantized[i]) {
            ragged.push_back(tensor.key);
        }
        if (!choice.quantized[i]) {
            layers.addLoaderNames(moduleOf(tensor.key), choice.spared);
        }
    }
    layers.addLoaderNames(layers.headName(), choice.spared);
    std::ranges::sort(choice.spared, naturalLess);
    choice.spared.erase(std::ranges::unique(choice.spared).begin(), choice.spared.end());
    if (!ragged.empty()) {
        context.notes.push_back(
            fmt::format("Not quantized, as their rows hold no whole number of groups of {}: {} ({}).", rounding.width,
                        listOf(ragged), countOf(ragged.size(), "matrix", "matrices")));
    }
    if (!stacked.empty()) {
        context.notes.push_back(
            fmt::format("Not quantized, as compressed-tensors takes experts one by one and these are stacked: {}.",
                        listOf(stacked)));
    }
    if (std::ranges::find(choice.quantized, true) == choice.quantized.end()) {
        throw Error(ErrorKind::Invalid, checkpoint.location,
                    ragged.empty() ? "it has no linear layer to quantize"
                                   : fmt::format("no matrix has rows of a whole number of groups of {}, not even {}",
                                                 rounding.width, ragged.front()),
                    ragged.empty() ? "check the exceptions; GPT-2's Conv1D layers cannot be loaded quantized"
                                   : "choose a scheme with smaller groups, or one with a scale for each row");
    }
    return choice;
}

/// By tensor. Projections that a server joins into one matrix share theirs.
std::map<std::size_t, SourcePtr> globalScalesFor(const Checkpoint& checkpoint, const std::vector<bool>& quantized)
{
    std::map<std::string, std::vector<std::size_t>> fused;
    for (std::size_t i = 0; i < quantized.size(); ++i) {
        if (quantized[i]) {
            fused[fusedModuleOf(moduleOf(checkpoint.tensors[i].key))].push_back(i);
        }
    }
    std::map<std::size_t, SourcePtr> scales;
    for (const auto& [module, members] : fused) {
        std::vector<SourcePtr> matrices;
        std::vector<std::string> keys;
        for (const std::size_t i : members) {
            matrices.push_back(checkpoint.tensors[i].stored);
            keys.push_back(checkpoint.tensors[i].key);
        }
        const SourcePtr scale =
            quantization::globalScaleOf(std::move(matrices), fmt::to_string(fmt::join(keys, " or ")));
        std::ranges::for_each(members, [&](std::size_t i) { scales[i] = scale; });
    }
    return scales;
}

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    if (context.options.quantize.empty()) {
        return checkpoint;
    }
    const Rounding& rounding = quantization::roundingNamed(context.options.quantize);
    requireModelFolder(checkpoint, context.options);
    const Choice choice = choose(checkpoint, rounding, context);
    std::map<std::size_t, SourcePtr> globalScales;
    if (rounding.scale == quantization::ScaleType::Float8) {
        globalScales = globalScalesFor(checkpoint, choice.quantized);
    }
    const TensorIndex index(checkpoint);
    std::vector<Tensor> tensors;
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (!choice.quantized[i]) {
            tensors.push_back(tensor);
            positions.push_back(i);
            continue;
        }
        for (const auto& [name, source] : quantized(tensor.stored, rounding, globalScales[i], tensor.key)) {
            const std::string key = joinKey(moduleOf(tensor.key), name);
            if (key != tensor.key && index.find(key)) {
                throw Error(ErrorKind::Invalid, key, "quantizing needs this key, which is taken",
                            "leave it out (--drop)");
            }
            tensors.push_back(makeTensor(key, source, renamedNesting(tensor.key, tensor.nesting, key)));
            positions.push_back(i);
        }
    }
    checkpoint.tensors = std::move(tensors);
    context.followTensors(positions);
    quantization::removeDeclaration(checkpoint);
    const Value config = Value::dict({{"quantization_config", declarationFor(rounding, choice.spared)}});
    std::ranges::move(sideValuesOf("config", config), std::back_inserter(checkpoint.values));
    context.notes.emplace_back("Quantizing rounds each weight to nearest, with no calibration data. A weight's error "
                               "is not the model's accuracy, so evaluate the result.");
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions& options)
{
    // The dtype is rounded to first, and the quantized tensors do not show it.
    return {options.quantize, std::string(options.dtype ? nameOf(*options.dtype) : "")};
}

} // namespace

Stage stages::quantizing()
{
    return {"quantizing", applyStage, settingsOf};
}

} // namespace wscope
