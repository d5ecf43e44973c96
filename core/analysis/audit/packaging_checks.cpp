#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/wrappers.h"
#include "core/quantization/declaration.h"
#include "core/training/model_config.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

constexpr std::string_view peftPrefix = "base_model.model.";

std::vector<std::string> wrappedKeys(const Subject& subject)
{
    return subject.keysOf(subject.tensorsWhere(
        [&](std::size_t i) { return subject.isWeight(i) && withoutWrappers(subject.keyOf(i)) != subject.keyOf(i); }));
}

} // namespace

void emptyCheckpoint(Subject& subject)
{
    const Checkpoint& checkpoint = subject.checkpoint;
    // A file of settings, a scheduler's state or a vocabulary never had tensors.
    const bool hasOtherContent = std::ranges::any_of(checkpoint.values, [](const PlainValue& value) {
        return value.key == "tokenizer.ggml.tokens" || (value.origin == ValueOrigin::State && !value.value.isDict());
    });
    const bool hasEmptyModel = std::ranges::any_of(checkpoint.values, [](const PlainValue& value) {
        return value.origin == ValueOrigin::State && value.value.isDict() && isWeightsRoot(value.key);
    });
    if (checkpoint.tensors.empty() && !checkpoint.isSubset && checkpoint.damage.empty() &&
        (!hasOtherContent || hasEmptyModel)) {
        subject.findings.push_back({.message = "The checkpoint holds no tensors.",
                                    .why = "A loader that is not strict accepts it and changes nothing, so the model "
                                           "keeps its initial or base weights.",
                                    .remedy = "Save it again. For an adapter, check that its state dict was not "
                                              "filtered twice, or taken before the shards were gathered."});
    }
}

void emptyWeights(Subject& subject)
{
    const auto isEmptyWeight = [&](std::size_t i) {
        const Tensor& tensor = subject.checkpoint.tensors[i];
        const std::string_view name = lastPart(tensor.key);
        return subject.isWeight(i) && tensor.shape().size() == 1 && tensor.shape()[0] == 0 &&
               (contains(name, "weight") || name == "bias");
    };
    subject.reportEach(subject.tensorsWhere(isEmptyWeight), [&](std::size_t i) {
        return Finding{
            .message = fmt::format("{} has shape [0] and holds no values.", subject.keyOf(i)),
            .why = "ZeRO-3 and FSDP leave such placeholders when a model is saved without gathering its shards.",
            .remedy = "Convert the sharded training checkpoint instead, with the preset “Model for inference”."};
    });
}

void unloadableKeys(Subject& subject)
{
    const Checkpoint& checkpoint = subject.checkpoint;
    const bool isAdapter = declaresAdapter(checkpoint);
    if (!checkpoint.abilities.isModelFolder || !(isAdapter || declaresModel(checkpoint))) {
        return;
    }
    std::vector<std::string> keys = wrappedKeys(subject);
    // Master weights and a trainer's other files are not for from_pretrained.
    std::erase_if(keys, [](const std::string& key) { return key.starts_with("master."); });
    Finding finding{.why = "from_pretrained finds none of these keys. It loads random values in their place, with only "
                           "a line in the log.",
                    .remedy = "Strip the prefix.",
                    .repair = offer(repairs::StripPrefix{})};
    std::string_view whose = "a training wrapper";
    if (keys.empty() && !isAdapter) {
        keys = subject.keysOf(subject.tensorsWhere([&](std::size_t i) {
            return subject.isWeight(i) &&
                   (subject.keyOf(i).starts_with(peftPrefix) || contains(subject.keyOf(i), ".base_layer."));
        }));
        whose = "PEFT's wrapper";
        finding.repair = offer(repairs::StripPrefix{std::string(peftPrefix)});
        if (std::ranges::any_of(
                keys, [](const std::string& key) { return contains(key, ".base_layer.") || isAdapterKey(key); })) {
            finding.remedy = "Save the model again after merge_and_unload(), or save the adapter with its own config.";
            finding.repair = nullptr;
        }
    }
    if (!keys.empty()) {
        finding.message =
            fmt::format("The name of {} stands in {}, as in {}.", whose, countOf(keys.size(), "key"), keys.front());
        finding.keys = std::move(keys);
        subject.findings.push_back(std::move(finding));
    }
}

void wrapperPrefixes(Subject& subject)
{
    if (const std::vector<std::string> keys = wrappedKeys(subject);
        !keys.empty() && !subject.hasFound("unloadable-keys")) {
        subject.findings.push_back(
            {.keys = keys,
             .message = fmt::format("The name of a training wrapper stands in {}, as in {}.",
                                    countOf(keys.size(), "key"), keys.front()),
             .why = "load_state_dict on the bare model finds none of these keys.",
             .remedy = "Strip the wrapper prefixes, or export with the preset “Model for inference”.",
             .repair = offer(repairs::StripPrefix{})});
    }
}

void configDType(Subject& subject)
{
    const Checkpoint& checkpoint = subject.checkpoint;
    const std::optional<DType> declared = configDTypeOf(checkpoint);
    const std::optional<DType> stored = mainDTypeOf(checkpoint, subject.links);
    // Only from_pretrained casts by the config, and a quantized model's config names the dtype that it computes in.
    if (!checkpoint.abilities.isModelFolder || !declared || !stored || declared == stored || itemSize(*stored) < 2 ||
        !isFloat(*stored) || quantization::isDeclared(checkpoint)) {
        return;
    }
    const bool hasFormerName =
        checkpoint.findValue("config.dtype") == nullptr && checkpoint.findValue("config.torch_dtype") != nullptr;
    subject.findings.push_back(
        {.message =
             fmt::format("config.json says {}, but the weights are stored as {}.", nameOf(*declared), nameOf(*stored)),
         .why = "from_pretrained casts the weights to the config's dtype, which either rounds them or wastes memory.",
         .remedy = fmt::format("Set the config's dtype to {}, or convert the weights to the config's dtype.",
                               nameOf(*stored)),
         .repair = offer(
             repairs::SetConfig{hasFormerName ? "config.torch_dtype" : "config.dtype", std::string(nameOf(*stored))})});
}

void ownCode(Subject& subject)
{
    std::vector<std::string> classes;
    for (const PlainValue& value : subject.checkpoint.values) {
        if (value.origin == ValueOrigin::SideFile && value.key.starts_with("config.auto_map.")) {
            classes.push_back(value.value.display());
        }
    }
    if (!classes.empty()) {
        subject.findings.push_back(
            {.message = fmt::format("The config's auto_map names code that comes with the model: {}.", listOf(classes)),
             .why = "With trust_remote_code=True, from_pretrained runs that Python with your rights, even if the "
                    "weights are safetensors.",
             .remedy = "Read the code before you trust it."});
    }
}

void untrainedAdapter(Subject& subject)
{
    std::vector<std::size_t> factors;
    for (const std::vector<std::size_t>& role : subject.roles) {
        if (isAdapterOutput(subject.keyOf(role.front()))) {
            factors.insert(factors.end(), role.begin(), role.end());
        }
    }
    if (!factors.empty() &&
        std::ranges::all_of(factors, [&](std::size_t i) { return subject.stats[i]->zeroShare() == 1; })) {
        subject.findings.push_back(
            {.keys = subject.keysOf(factors),
             .message = fmt::format("Every lora_B, or its like, is zero ({}).", countOf(factors.size(), "tensor")),
             .why = "That is how an adapter starts, so this one changes nothing in the model.",
             .remedy = "Check that the adapter's parameters were trainable, and saved after training."});
    }
}

} // namespace wscope::checks
