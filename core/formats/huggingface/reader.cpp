#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/deepspeed/deepspeed.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/side_files/training_files.h"

#include <fmt/format.h>

namespace wscope::huggingface {
namespace {

std::string_view kindOf(std::string_view weightsName, bool isTraining)
{
    if (isTraining) {
        return "Trainer checkpoint";
    }
    return weightsName.starts_with("adapter_") ? "PEFT adapter" : "Hugging Face model";
}

/// Lists the other weight files, which a loader passes over.
void noteOtherCopies(const Folder& folder, CheckpointBuilder& builder)
{
    std::unordered_set<std::string> used;
    for (const CheckpointFile& file : builder.checkpoint.files) {
        used.insert(file.name);
    }
    std::vector<std::string> others;
    std::uint64_t bytes = 0;
    for (const Entry& entry : folder.entries()) {
        if (!entry.isFolder && isWeightsName(entry.name) && !used.contains(entry.name)) {
            const std::string path = folder.path(entry.name);
            const std::uint64_t size = entry.size > 0 ? entry.size : statLocation(path).value_or(entry).size;
            builder.listIgnored(path, size);
            if (!entry.name.ends_with(".json")) {
                others.push_back(entry.name);
                bytes += size;
            }
        }
    }
    if (!others.empty()) {
        builder.addFinding(
            {.check = "duplicate-weights",
             .message = fmt::format("The folder also holds {} of other weight files, which are not read: {}.",
                                    formatBytes(bytes), listOf(others)),
             .why = "A loader takes one set of weights, so another format or an earlier save only takes space.",
             .remedy = fmt::format("Remove them to save {}, unless something needs that copy.", formatBytes(bytes))});
    }
}

} // namespace

void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder)
{
    const Weights weights = findWeights(folder, chosen).value();
    if (!chosen.empty() && findWeights(folder, {}) != weights) {
        builder.checkpoint.location = folder.path(chosen);
    }
    readShards(folder, weights, builder);
    const std::size_t shards = builder.checkpoint.files.size() - (weights.index.empty() ? 0 : 1);
    const std::string& name = weights.index.empty() ? weights.files.front() : weights.index;
    noteOtherCopies(folder, builder);
    readSideFiles(folder, builder);

    // A published model often keeps its training_args.bin, which is no part of it.
    const bool isTraining = folder.hasFile("optimizer.pt") || folder.hasFile("optimizer.bin") ||
                            folder.hasFile("scheduler.pt") || folder.hasFile("latest") ||
                            folder.hasFile(accelerateMark);
    if (isTraining) {
        readTrainingFiles(folder, builder);
        deepspeed::readOptimizerBeside(folder, builder);
    }
    const bool isSafetensors = contains(name, ".safetensors");
    builder.checkpoint.abilities.sortsKeys = isSafetensors;
    builder.describe(fmt::format("{} ({}{})", kindOf(name, isTraining), isSafetensors ? "safetensors" : "PyTorch",
                                 shards > 1 ? ", " + countOf(shards, "shard") : ""),
                     builder.checkpoint.ranks);
}

} // namespace wscope::huggingface
