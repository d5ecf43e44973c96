#include "core/formats/huggingface/writer.h"

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/conventions/ties.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/pytorch/writer.h"
#include "core/formats/safetensors/writer.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/side_files/training_files.h"
#include "core/formats/side_files/weight_files.h"
#include "core/io/url.h"

#include <fmt/format.h>

namespace wscope::huggingface {
namespace {

struct WeightFormat {
    std::string stem;
    std::string_view extension;
    bool sharesTies;
    std::function<FileLayout(std::string name, const TensorList& tensors)> layOutShard;
};

/// Names that stay inside the folder, differ on any file system, and mean nothing else to a loader.
class TensorFileNames {
public:
    std::string next(const std::string& key, std::string_view extension)
    {
        static const NamePattern device(R"((?i:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?)");
        std::string stem = percentEncoded(key).substr(0, 200);
        if (stem.empty() || stem.starts_with('.') || stem.starts_with('-') || device.matches(stem)) {
            stem = fmt::format("_{}", stem);
        }
        std::string name = fmt::format("{}{}", stem, extension);
        while (isWeightsName(toLower(name)) || isTrainingFile(name) || !m_taken.insert(toLower(name)).second) {
            name = fmt::format("{}+{}{}", stem, ++m_clashes, extension);
        }
        return name;
    }

private:
    std::unordered_set<std::string> m_taken;
    std::size_t m_clashes = 1;
};

/// transformers fills in the output embedding from the input one, if the config says that they are tied.
TensorList withoutTiedHead(TensorList tensors, const Checkpoint& checkpoint, Layout& layout)
{
    const std::optional<HeadTie> tie = headTieOf(checkpoint);
    const Tensor* head = tie ? tie->head : nullptr;
    if (head == nullptr || !tie->isTied || head->encoding ||
        (!tie->isCausalModel && checkpoint.findValue(tiedSetting) == nullptr)) {
        return tensors;
    }
    const auto twin = std::ranges::find_if(
        tensors, [&](const Tensor* other) { return other != head && other->stored == head->stored; });
    if (twin != tensors.end()) {
        layout.notes.push_back(
            fmt::format("{} is tied to {}, so it is stored once, as transformers does.", head->key, (*twin)->key));
        std::erase(tensors, head);
    }
    return tensors;
}

std::string stemFor(const Checkpoint& checkpoint, std::string_view usual)
{
    const auto has = [&](std::string_view key) { return checkpoint.findValue(key) != nullptr; };
    if (const std::string model = modelNameOf(checkpoint); !isUnder(model, "model")) {
        return model.substr(0, model.find('.'));
    }
    if (has("adapter_config.peft_type") && checkpoint.findFile("config.json") == nullptr) {
        return "adapter_model";
    }
    return std::string(has("config._diffusers_version") ? "diffusion_pytorch_model" : usual);
}

void layOutWeights(const TensorList& tensors, const WeightFormat& format, const LayoutOptions& options, Layout& layout)
{
    const std::vector<TensorList> shards = splitIntoShards(tensors, options, format.sharesTies);
    const bool isAdapter = format.stem == "adapter_model";
    if (isAdapter && shards.size() > 1) {
        layout.notes.emplace_back(options.filePerTensor ? "PEFT cannot load an adapter of several files."
                                                        : "PEFT loads no sharded adapter, so it stays one file.");
    }
    if (tensors.empty() || ((shards.size() == 1 || isAdapter) && !options.filePerTensor)) {
        layout.files.push_back(format.layOutShard(fmt::format("{}{}", format.stem, format.extension), tensors));
        return;
    }
    TensorFileNames names;
    Value::Fields owners;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < shards.size(); ++i) {
        const std::string name = options.filePerTensor ? names.next(shards[i].front()->key, format.extension)
                                                       : fmt::format("{}-{:05}-of-{:05}{}", format.stem, i + 1,
                                                                     shards.size(), format.extension);
        layout.files.push_back(format.layOutShard(name, shards[i]));
        for (const TensorSlot& slot : layout.files.back().slots) {
            bytes += slot.source->bytes();
        }
        for (const Tensor* tensor : shards[i]) {
            owners.emplace_back(tensor->key, name);
        }
    }
    const Value index = Value::dict(
        {{"metadata", Value::dict({{"total_size", bytes}})}, {"weight_map", Value::dict(std::move(owners))}});
    layout.files.push_back(
        literalFile(fmt::format("{}{}.index.json", format.stem, format.extension), jsonFileText(index)));
}

Layout layOutFolder(const Checkpoint& checkpoint, const WeightFormat& format, const LayoutOptions& options)
{
    Layout layout{.files = layOutSideFiles(checkpoint)};
    if (format.stem != "adapter_model" && checkpoint.abilities.isModelFolder) {
        // Given adapter_config.json, a loader would look for an adapter that is not part of this model.
        std::erase_if(layout.files, [](const FileLayout& file) { return file.name == "adapter_config.json"; });
    }

    const TrainingFiles training(checkpoint);
    const auto isTraining = [&](const Tensor& tensor) { return training.holds(tensor); };
    const bool keepsTrainingFiles = !options.filePerTensor && !std::ranges::all_of(checkpoint.tensors, isTraining);
    TensorList tensors = allTensorsOf(checkpoint);
    if (keepsTrainingFiles) {
        training.layOut(layout);
        std::erase_if(tensors, [&](const Tensor* tensor) { return isTraining(*tensor); });
    }

    const bool isSafetensors = format.extension == ".safetensors";
    layOutWeights(isSafetensors ? withoutTiedHead(tensors, checkpoint, layout) : tensors, format, options, layout);
    const auto isKept = [&](const PlainValue& value) {
        return value.origin == ValueOrigin::SideFile || (keepsTrainingFiles && training.holds(value)) ||
               (isSafetensors && value.origin == ValueOrigin::SafetensorsHeader);
    };
    leaveOutValues(checkpoint, isSafetensors ? "safetensors" : "a model's folder", isKept, layout);
    return layout;
}

} // namespace

Layout layOutSafetensors(const Checkpoint& checkpoint, const LayoutOptions& options)
{
    const Value metadata = safetensors::metadataOf(checkpoint);
    const auto layOutShard = [&](std::string name, const TensorList& tensors) {
        return safetensors::layOutTensors(std::move(name), tensors, metadata);
    };
    return layOutFolder(checkpoint, {stemFor(checkpoint, "model"), ".safetensors", false, layOutShard}, options);
}

Layout layOutPytorch(const Checkpoint& checkpoint, const LayoutOptions& options)
{
    return layOutFolder(checkpoint, {stemFor(checkpoint, "pytorch_model"), ".bin", true, pytorch::layOutTensors},
                        options);
}

} // namespace wscope::huggingface
