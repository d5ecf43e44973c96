#include "core/export/plan/inference.h"

#include "core/base/text.h"
#include "core/conventions/wrappers.h"
#include "core/formats/side_files/training_files.h"
#include "core/training/parameters.h"

#include "core/conventions/key_meaning.h"
#include <algorithm>
#include <unordered_set>

namespace wscope {
namespace {

using Names = std::vector<std::optional<std::string>>;

std::string_view firstPart(std::string_view key)
{
    return key.substr(0, key.find('.'));
}

bool anyUnder(const Names& names, std::string_view root)
{
    return std::ranges::any_of(names, [&](const auto& name) { return name && isUnder(*name, root) && *name != root; });
}

/// Leaves out what is not under `root`, and takes it off the rest.
void descend(Names& names, const std::string& root)
{
    for (std::optional<std::string>& name : names) {
        name = name && name->starts_with(root + ".") ? std::optional(name->substr(root.size() + 1)) : std::nullopt;
    }
}

std::optional<std::string> sharedRoot(const Names& names)
{
    std::optional<std::string> root;
    for (const std::optional<std::string>& name : names) {
        if (name && (!contains(*name, ".") || firstPart(*name) != root.value_or(std::string(firstPart(*name))))) {
            return std::nullopt;
        }
        root = name ? std::string(firstPart(*name)) : root;
    }
    return root;
}

/// Numbered layers inside one state dict, as in YOLO's "model.0", are a submodule of the model and not the model.
bool isNumberedSubmodule(const Checkpoint& checkpoint, const Names& names)
{
    for (std::size_t i = 0; i < names.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (const std::optional<std::string>& name = names[i];
            name && (partsOf(tensor.key, tensor.nesting).back().text.size() < name->size() ||
                     !isDigits(split(*name, '.')[1]))) {
            return false;
        }
    }
    return true;
}

/// The container of an average, if the checkpoint has no other weights: a detector's "model" is None beside its "ema".
std::optional<std::string> loneAverage(const Names& names)
{
    std::optional<std::string> root = sharedRoot(names);
    return root && namesCopyOfModel(*root) ? root : std::nullopt;
}

/// The dict that a training script put the weights in, beside the optimizer, an average and so on.
std::optional<std::string> containerOfWeights(const Checkpoint& checkpoint, const Names& names)
{
    std::unordered_set<std::string_view> containers;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (const Tensor& tensor = checkpoint.tensors[i]; names[i] && tensor.nesting.size() > 1) {
            containers.insert(partsOf(tensor.key, tensor.nesting).front().text);
        }
    }
    for (const char* root : {"state_dict", "model_state_dict", "model", "module", "model_state", "app", "state", "net",
                             "network", "weights", "params"}) {
        if (containers.contains(root)) {
            return root;
        }
    }
    if (std::optional<std::string> average = loneAverage(names)) {
        return average;
    }
    // A flat file shows no containers, and "model." is also a name inside most Transformers models.
    const bool doubled =
        anyUnder(names, "model.model") || anyUnder(names, "model.lm_head") || anyUnder(names, "model.transformer");
    return doubled && sharedRoot(names) ? std::optional("model") : std::nullopt;
}

void preferMasterWeights(const Checkpoint& checkpoint, const ParameterLinks& links, Names& names)
{
    descend(names, "model");
    std::unordered_set<std::string_view> mastered;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (const std::string& key = checkpoint.tensors[i].key;
            links.parts[i] == Part::Master && key.starts_with("master.")) {
            mastered.insert(*(names[i] = key.substr(key.find('.') + 1)));
        }
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (links.parts[i] != Part::Master && names[i] && mastered.contains(*names[i])) {
            names[i].reset();
        }
    }
}

} // namespace

Names inferenceNames(const Checkpoint& checkpoint)
{
    const ParameterLinks links = linkParameters(checkpoint);
    const TrainingFiles training(checkpoint);
    Names names;
    bool hasMaster = false;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const bool isOfModel = links.parts[i] == Part::Weight && !training.holds(checkpoint.tensors[i]);
        names.push_back(isOfModel ? std::optional(checkpoint.tensors[i].key) : std::nullopt);
        hasMaster = hasMaster || (links.parts[i] == Part::Master && checkpoint.tensors[i].key.starts_with("master."));
    }
    const std::optional<std::string> container = hasMaster ? std::nullopt : containerOfWeights(checkpoint, names);
    if (hasMaster) {
        preferMasterWeights(checkpoint, links, names);
    } else if (container) {
        descend(names, *container);
    }
    // DataParallel's "module" holds every submodule. If others stand beside it, it is an ordinary name and stays.
    const bool hasOtherModules = std::ranges::any_of(
        names, [](const auto& name) { return name && contains(*name, ".") && !isUnder(*name, "module"); });
    for (std::optional<std::string>& name : names) {
        if (name && !(hasOtherModules && isUnder(*name, "module"))) {
            name = withoutWrappers(*name);
        }
    }
    // A LightningModule or an application's state holds the model under one more name.
    bool anyNameWillDo = checkpoint.findValue("pytorch-lightning_version") != nullptr;
    for (auto root = sharedRoot(names); (container || hasMaster) && root; root = sharedRoot(names)) {
        if (!anyNameWillDo &&
            (!(isWeightsRoot(*root) || namesCopyOfModel(*root)) || isNumberedSubmodule(checkpoint, names))) {
            break;
        }
        descend(names, *root);
        anyNameWillDo = false;
    }
    return names;
}

} // namespace wscope
