#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/deepspeed/deepspeed.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/side_files/training_files.h"

#include <fmt/format.h>

namespace wscope::huggingface {
namespace {

/// Lists the other weight files, which a loader passes over.
void noteOtherCopies(const Folder& folder, Reading& reading)
{
    std::unordered_set<std::string> used;
    for (const CheckpointFile& file : reading.checkpoint.files) {
        used.insert(file.name);
    }
    std::vector<std::string> others;
    std::uint64_t bytes = 0;
    for (const Entry& entry : folder.entries()) {
        if (!entry.isFolder && isWeightsName(entry.name) && !used.contains(entry.name)) {
            const std::string path = folder.path(entry.name);
            const std::uint64_t size = entry.size > 0 ? entry.size : statLocation(path).value_or(entry).size;
            reading.listIgnored(path, size);
            others.push_back(entry.name);
            bytes += size;
        }
    }
    if (!others.empty()) {
        reading.addFinding(
            {.check = "duplicate-weights",
             .message = fmt::format("The folder also holds {} of other weight files, which are not read: {}.",
                                    formatBytes(bytes), listOf(others)),
             .why = "A loader takes one set of weights, so another format or an earlier save only takes space.",
             .remedy = fmt::format("Remove them to save {}, unless something needs that copy.", formatBytes(bytes))});
    }
}

} // namespace

void read(const Folder& folder, const std::string& chosen, Reading& reading)
{
    const Weights weights = findWeights(folder, chosen).value();
    if (!chosen.empty() && findWeights(folder, {}) != weights) {
        reading.checkpoint.location = folder.path(chosen);
    }
    readShards(folder, weights, reading);
    const std::size_t shards = reading.checkpoint.files.size() - (weights.index.empty() ? 0 : 1);
    const std::string& name = weights.index.empty() ? weights.files.front() : weights.index;
    noteOtherCopies(folder, reading);
    readSideFiles(folder, reading);

    // A published model often keeps its training_args.bin, which is no part of it.
    const bool isTraining = folder.hasFile("optimizer.pt") || folder.hasFile("optimizer.bin") ||
                            folder.hasFile("scheduler.pt") || folder.hasFile("latest") ||
                            folder.hasFile(accelerateMark);
    if (isTraining) {
        readTrainingFiles(folder, reading);
        deepspeed::readOptimizerBeside(folder, reading);
    }
    const std::string_view kind = isTraining                     ? "Trainer checkpoint"
                                  : name.starts_with("adapter_") ? "PEFT adapter"
                                                                 : "Hugging Face model";
    reading.identify("huggingface",
                     fmt::format("{} ({}{})", kind, contains(name, ".safetensors") ? "safetensors" : "PyTorch",
                                 shards > 1 ? ", " + countOf(shards, "shard") : ""),
                     reading.checkpoint.ranks);
}

} // namespace wscope::huggingface
