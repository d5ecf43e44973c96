#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/roles.h"
#include "core/conventions/wrappers.h"
#include "core/training/model_config.h"
#include "core/quantization/declaration.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <set>

namespace wscope::checks {
namespace {

using Stacks = std::map<std::string_view, std::set<std::uint64_t>>;

Stacks stacksOfLayers(const Subject& subject)
{
    const std::set<std::string_view> names{"layers", "layer", "h", "block", "blocks", "blk", "resblocks"};
    Stacks stacks;
    for (std::size_t i = 0; i < subject.checkpoint.tensors.size(); ++i) {
        subject.job.throwIfStopped();
        const auto key = layerKeyOf(subject.checkpoint.tensors[i].key);
        if (key && subject.isWeight(i) && names.contains(lastPart(key->stack))) {
            stacks[key->stack].insert(key->layer);
        }
    }
    return stacks;
}

/// Holds a declared count against the fullest stack whose name contains `side`. False if that has a gap.
bool checkLayerCount(Subject& subject, const Stacks& stacks, const std::string& setting, std::string_view side)
{
    const PlainValue* value = subject.checkpoint.findValue(setting);
    const std::uint64_t declared = value != nullptr ? value->value.unsignedInteger().value_or(0) : 0;
    const Stacks::value_type* fullest = nullptr;
    std::uint64_t present = 0;
    for (const auto& stack : stacks) {
        const auto count =
            static_cast<std::uint64_t>(std::distance(stack.second.begin(), stack.second.lower_bound(declared)));
        if (contains(stack.first, side) && (fullest == nullptr || count > present)) {
            fullest = &stack;
            present = count;
        }
    }
    if (fullest == nullptr || present == declared) {
        return true;
    }
    std::vector<std::string> missing;
    for (std::uint64_t layer = 0; layer < declared && missing.size() < 1000; ++layer) {
        if (!fullest->second.contains(layer)) {
            missing.push_back(fmt::format("{}.{}", fullest->first, layer));
        }
    }
    subject.findings.push_back(
        {"missing-layers", Severity::Error, missing,
         fmt::format("{} declares {}, but the files hold {}: nothing is stored for {}.", setting,
                     countOf(declared, "layer"), present, listOf(missing)),
         "A loader fills missing layers with random weights and only logs it, so the model runs and gives nonsense.",
         "Export the checkpoint again with every shard and pipeline stage, or correct the config."});
    return false;
}

} // namespace

void emptyWeights(Subject& subject)
{
    const auto isEmptyWeight = [&](std::size_t i) {
        const Tensor& tensor = subject.checkpoint.tensors[i];
        const std::string_view name = lastPart(tensor.key);
        return subject.isWeight(i) && tensor.shape() == Shape{0} && (contains(name, "weight") || name == "bias");
    };
    subject.reportEach(subject.tensorsWhere(isEmptyWeight), [&](std::size_t i) {
        return Finding{"empty-weight",
                       Severity::Error,
                       {},
                       fmt::format("{} has shape [0] and holds no values.", subject.checkpoint.tensors[i].key),
                       "ZeRO-3 and FSDP leave such placeholders when a model is saved without gathering its shards.",
                       "Convert the sharded training checkpoint instead, with the preset “Model for inference”."};
    });
}

void missingLayers(Subject& subject)
{
    // These share one layer's weights among many, or count something other than stored layers.
    const std::set<std::string_view> exempt{"albert", "efficientnet", "funnel", "longcat_flash"};
    const Checkpoint& checkpoint = subject.checkpoint;
    const PlainValue* type = checkpoint.findValue("config.model_type");
    if (checkpoint.isSubset || (type != nullptr && exempt.contains(type->value.text())) ||
        checkpoint.findValue("adapter_config.peft_type") != nullptr) {
        return;
    }
    std::vector<std::pair<std::string, std::string_view>> settings{{"config.num_hidden_layers", ""},
                                                                   {"config.n_layer", ""},
                                                                   {"config.n_layers", ""},
                                                                   {"config.num_layers", ""},
                                                                   {"config.text_config.num_hidden_layers", ""},
                                                                   {"config.encoder_layers", "encoder"},
                                                                   {"config.decoder_layers", "decoder"},
                                                                   {"config.num_decoder_layers", "decoder"}};
    if (type != nullptr && contains(type->value.text(), "t5")) {
        settings.emplace_back("config.num_layers", "encoder");
    }
    if (const PlainValue* architecture = checkpoint.findValue("general.architecture")) {
        settings.emplace_back(architecture->value.text() + ".block_count", "blk");
    }
    const Stacks stacks = stacksOfLayers(subject);
    for (const auto& [setting, side] : settings) {
        if (!checkLayerCount(subject, stacks, setting, side)) {
            return;
        }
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
    subject.findings.push_back(
        {"config-dtype",
         Severity::Warning,
         {},
         fmt::format("config.json says {}, but the weights are stored as {}.", nameOf(*declared), nameOf(*stored)),
         "from_pretrained casts the weights to the config's dtype, which either rounds them or wastes memory.",
         fmt::format("Set the config's dtype to {}, or convert the weights to the config's dtype.", nameOf(*stored))});
}

void wrapperPrefixes(Subject& subject)
{
    const std::vector<Tensor>& tensors = subject.checkpoint.tensors;
    const std::vector<std::string> keys = subject.keysOf(subject.tensorsWhere(
        [&](std::size_t i) { return subject.isWeight(i) && withoutWrappers(tensors[i].key) != tensors[i].key; }));
    if (!keys.empty()) {
        subject.findings.push_back({"wrapper-prefix", Severity::Note, keys,
                                    fmt::format("The name of a training wrapper stands in {}, as in {}.",
                                                countOf(keys.size(), "key"), keys.front()),
                                    "load_state_dict on the bare model finds none of these keys.",
                                    "Strip the wrapper prefixes, or export with the preset “Model for inference”."});
    }
}

} // namespace wscope::checks
