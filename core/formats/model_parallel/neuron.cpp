#include "core/formats/model_parallel/joiner.h"
#include "core/formats/model_parallel/model_parallel.h"
#include "core/formats/side_files/side_files.h"

#include <fmt/format.h>

namespace wscope::model_parallel {
namespace {

const NamePattern& rankPattern()
{
    static const NamePattern pattern(R"(dp_rank_00_tp_rank_(\d{2,3})_pp_rank_(\d{2})\.pt)");
    return pattern;
}

/// The ranks lie in "model", inside the folder of a step. "optim" has files of the same names.
Folder ranksFolderOf(const Folder& folder)
{
    return folder.hasFolder("model") ? folder.child("model") : folder;
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    return chosen.empty() && !ranksFolderOf(folder).namesMatching(rankPattern()).empty() && folder.name() != "optim";
}

void read(const Folder& folder, const std::string&, CheckpointBuilder& builder)
{
    const Folder ranksFolder = ranksFolderOf(folder);
    std::size_t tensorRanks = 0;
    std::size_t stages = 0;
    for (const std::string& name : ranksFolder.namesMatching(rankPattern())) {
        const std::vector<std::string> numbers = *rankPattern().groups(name);
        tensorRanks = std::max<std::size_t>(tensorRanks, numberIn(numbers[0]) + 1);
        stages = std::max<std::size_t>(stages, numberIn(numbers[1]) + 1);
    }
    if (folder.hasFile("checkpoint") && !folder.hasFile("done")) {
        builder.addDamage({ErrorKind::Missing, folder.path("done"), "there is no such file, so the save did not finish",
                           "use an earlier step"});
    }
    std::vector<std::string> paths;
    paths.reserve(tensorRanks * stages);
    for (std::size_t rank = 0; rank < tensorRanks * stages; ++rank) {
        paths.push_back(ranksFolder.path(
            fmt::format("dp_rank_00_tp_rank_{:02}_pp_rank_{:02}.pt", rank % tensorRanks, rank / tensorRanks)));
    }
    std::vector<FileContents> files = readFiles(paths, builder);
    Joiner joiner(layouts::transformers, tensorRanks, paths, files);
    for (std::size_t rank = 0; rank < files.size(); ++rank) {
        for (const Tensor& piece : files[rank].builder.checkpoint.tensors) {
            joiner.add(piece.key, rank % tensorRanks, rank, piece);
        }
    }
    absorbAllButTensors(files, builder, [](std::string_view) { return true; });
    joiner.finish(builder);
    builder.checkpoint.values.push_back({.key = std::string(layouts::tensorRanksKey), .value = tensorRanks});
    readSideFilesNear(folder, builder);
    builder.describe("NeuronX Distributed rank files", static_cast<int>(files.size()));
}

} // namespace

Format neuronDescriptor()
{
    return {.name = "neuron", .folderReader = readerOfFolders<recognises, read>()};
}

} // namespace wscope::model_parallel
