#include "core/formats/dcp/dcp.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/side_files/training_files.h"

#include <fmt/format.h>

namespace wscope::dcp {
namespace {

constexpr std::string_view olmoFolder = "model_and_optim";

bool holdsOwnFiles(const Folder& folder)
{
    return folder.hasFile(indexName) ||
           std::ranges::any_of(folder.entries(), [](const Entry& entry) { return isOwnName(entry.name); });
}

/// accelerate saves the model and the optimizer as separate checkpoints, numbered in case there are several.
std::vector<std::string> accelerateFolders(const Folder& folder)
{
    static const NamePattern pattern(R"((?:pytorch_model_fsdp|optimizer)_\d+)");
    std::vector<std::string> names = folder.namesMatching(pattern);
    std::erase_if(names, [&](const std::string& name) { return !folder.hasFolder(name); });
    std::ranges::stable_partition(names, [](const std::string& name) { return name.starts_with("pytorch_model"); });
    return !names.empty() && names.front().starts_with("pytorch_model") ? names : std::vector<std::string>();
}

void readAccelerate(const Folder& folder, CheckpointBuilder& builder)
{
    for (const std::string& name : accelerateFolders(folder)) {
        CheckpointBuilder part = builder.part();
        part.attempt([&] { readIndexed(folder.child(name), part); });
        builder.absorb(std::move(part), name.ends_with("_0") ? "" : name);
    }
    if (folder.hasFile("trainer_state.json")) {
        readTrainingFiles(folder, builder);
    }
}

/// Megatron keeps what is not sharded in a plain file.
void readCommonState(const Folder& folder, CheckpointBuilder& builder)
{
    if (folder.hasFile("common.pt")) {
        CheckpointBuilder part = builder.part();
        part.attempt([&] { readFile(part.openFile(folder.path("common.pt")), part); });
        builder.absorb(std::move(part));
    }
}

} // namespace

bool isOwnName(std::string_view name)
{
    static const NamePattern pattern(R"((?:__\d+)?\.metadata|.+\.distcp)");
    return pattern.matches(name);
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    if (!chosen.empty()) {
        return isOwnName(chosen);
    }
    return holdsOwnFiles(folder) || folder.hasFolder(olmoFolder) || !accelerateFolders(folder).empty();
}

void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder)
{
    std::string_view writer;
    if (!chosen.empty() || holdsOwnFiles(folder)) {
        readIndexed(folder, builder);
        if (folder.hasFile("metadata.json")) {
            writer = " (Megatron-Core)";
            builder.checkpoint.ownLoader = "Megatron-Core";
            readCommonState(folder, builder);
        }
    } else if (folder.hasFolder(olmoFolder)) {
        writer = " (OLMo-core)";
        readIndexed(folder.child(olmoFolder), builder);
    } else {
        writer = " (accelerate)";
        readAccelerate(folder, builder);
    }
    readSideFilesNear(folder, builder);
    builder.describe(fmt::format("PyTorch distributed checkpoint{}", writer), builder.checkpoint.ranks);
}

} // namespace wscope::dcp
