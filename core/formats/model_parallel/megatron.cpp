#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/model_parallel/joiner.h"
#include "core/formats/model_parallel/model_parallel.h"
#include "core/formats/side_files/side_files.h"

#include <fmt/format.h>

namespace wscope::model_parallel {
namespace {

constexpr std::string_view rankFile = "model_optim_rng.pt";

const NamePattern& rankPattern()
{
    static const NamePattern pattern(R"(mp_rank_(\d{2,4})((?:_\d{3})*))");
    return pattern;
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    return chosen.empty() && std::ranges::any_of(folder.namesMatching(rankPattern()), [&](const std::string& name) {
               return folder.child(name).hasFile(rankFile);
           });
}

/// How many ranks of each kind there are. A file's position is (expert rank · stages + stage) · tensor + tensor rank.
struct Grid {
    std::uint64_t tensor = 1;
    std::uint64_t stages = 1;
    std::uint64_t expert = 1;
    std::uint64_t virtualStages = 1;
    std::uint64_t expertsPerRank = 0;

    std::uint64_t files() const { return tensor * stages * expert; }

    std::string folderOf(std::uint64_t file) const
    {
        return fmt::format("mp_rank_{:02}{}{}", file % tensor,
                           stages > 1 ? fmt::format("_{:03}", file / tensor % stages) : "",
                           expert > 1 ? fmt::format("_{:03}", file / tensor / stages) : "");
    }
};

/// Only the args tell whether a folder's second number is a pipeline stage or an expert rank.
Grid gridOf(const Folder& folder, const CheckpointBuilder& builder)
{
    const std::vector<std::string> names = folder.namesMatching(rankPattern());
    const auto present =
        std::ranges::find_if(names, [&](const std::string& name) { return folder.child(name).hasFile(rankFile); });
    CheckpointBuilder sample = builder.part();
    readFile(sample.openFile(folder.child(*present).path(rankFile)), sample);
    const auto count = [&](std::string_view name, std::uint64_t fallback) {
        const PlainValue* value = sample.checkpoint.findValue(joinKey("args", name));
        return std::clamp<std::uint64_t>(
            value != nullptr ? value->value.unsignedInteger().value_or(fallback) : fallback, 1, mostRanks);
    };
    const std::vector<std::string> last = *rankPattern().groups(names.back());
    Grid grid{count("tensor_model_parallel_size", numberIn(last[0]) + 1), count("pipeline_model_parallel_size", 1),
              count("expert_model_parallel_size", 1), count("virtual_pipeline_model_parallel_size", 1)};
    grid.expertsPerRank = count("num_experts", 1) / grid.expert;
    if (grid.files() > mostRanks || grid.files() * grid.virtualStages > mostRanks) {
        throw pastLimit(folder.location(), "ranks", mostRanks);
    }
    if (grid.folderOf(0).size() != std::string("mp_rank_00").size() + last[1].size() || names.size() > grid.files()) {
        throw Error(ErrorKind::Unsupported, folder.location(),
                    "the args of its ranks do not say what the folders' numbers mean",
                    "open one rank's file to see its piece");
    }
    if (count("num_experts", 1) > 1 && count("expert_tensor_parallel_size", grid.tensor) != grid.tensor) {
        throw Error(ErrorKind::Unsupported, folder.location(),
                    "its experts are cut by another number of ranks than the rest",
                    "save it in Megatron's torch_dist format");
    }
    return grid;
}

/// The key with the number that follows `marker` raised, and that number as it was.
std::optional<std::uint64_t> renumber(std::string& key, std::string_view marker, std::uint64_t offset)
{
    const std::size_t found = key.find(marker);
    if (found == std::string::npos) {
        return std::nullopt;
    }
    const std::size_t start = found + marker.size();
    const std::size_t length = std::min(key.find('.', start), key.size()) - start;
    const std::optional<std::int64_t> number =
        length < 10 ? parseInteger(std::string_view(key).substr(start, length)) : std::nullopt;
    if (number >= 0) {
        key.replace(start, length, std::to_string(*number + offset));
    }
    return number >= 0 ? number : std::nullopt;
}

/// Every stage numbers its layers from 0, and every expert rank its experts. Returns how many layers the stage has.
std::uint64_t addStage(Joiner& joiner, const Grid& grid, std::span<const FileContents> files, std::uint64_t stage,
                       std::uint64_t firstLayer)
{
    const std::string root = grid.virtualStages > 1 ? fmt::format("model{}.", stage / grid.stages) : "model.";
    std::uint64_t layers = 0;
    for (std::size_t file = stage % grid.stages * grid.tensor; file < files.size(); ++file) {
        if (file / grid.tensor % grid.stages != stage % grid.stages) {
            continue;
        }
        const std::uint64_t expertRank = file / grid.tensor / grid.stages;
        for (const Tensor& piece : files[file].builder.checkpoint.tensors) {
            if (!piece.key.starts_with(root) || contains(piece.key, "._extra_state")) {
                continue;
            }
            std::string key = "model." + piece.key.substr(root.size());
            if (const std::optional<std::uint64_t> layer = renumber(key, "coder.layers.", firstLayer)) {
                layers = std::max(layers, *layer + 1);
            }
            const bool isNumbered = renumber(key, ".local_experts.", expertRank * grid.expertsPerRank).has_value();
            // Grouped experts are numbered in a way that is not known, so each rank's keep a key of their own.
            if (!isNumbered && grid.expert > 1 && contains(key, ".mlp.experts.")) {
                key += fmt::format(".expert_rank_{}", expertRank);
            }
            joiner.add(key, file % grid.tensor, file, piece);
        }
    }
    return layers;
}

bool isLost(const Grid& grid, std::span<const FileContents> files, std::uint64_t stage)
{
    for (std::size_t file = 0; file < files.size(); ++file) {
        if (file / grid.tensor % grid.stages == stage % grid.stages && !files[file].failure) {
            return false;
        }
    }
    return true;
}

void read(const Folder& folder, const std::string&, CheckpointBuilder& builder)
{
    const Grid grid = gridOf(folder, builder);
    std::vector<std::string> paths;
    paths.reserve(grid.files());
    for (std::uint64_t file = 0; file < grid.files(); ++file) {
        paths.push_back(folder.child(grid.folderOf(file)).path(rankFile));
    }
    std::vector<FileContents> files = readFiles(paths, builder);
    if (files.size() == 1 && grid.virtualStages == 1) {
        builder.absorb(std::move(files[0].builder));
    } else {
        Joiner joiner(layouts::megatron, grid.tensor, paths, files);
        // After a stage that is lost, the layers' numbers are not known.
        for (std::uint64_t stage = 0, layers = 0;
             stage < grid.stages * grid.virtualStages && !isLost(grid, files, stage); ++stage) {
            layers += addStage(joiner, grid, files, stage, layers);
        }
        // The optimizer's and the random state are each rank's own.
        absorbAllButTensors(files, builder, [](std::string_view key) {
            return !key.starts_with("model") && !isUnder(key, "optimizer") && !isUnder(key, "rng_state");
        });
        joiner.finish(builder, "model");
        if (builder.checkpoint.tensors.empty() && builder.checkpoint.damage.empty()) {
            throw Error(ErrorKind::Unsupported, folder.location(), "no rank's file has tensors under 'model'",
                        "open one rank's file to see what it holds");
        }
    }
    readSideFilesNear(folder, builder);
    builder.describe("Megatron rank files", static_cast<int>(files.size()));
}

} // namespace

Format megatronDescriptor()
{
    return {.name = "megatron", .folderReader = readerOfFolders<recognises, read>()};
}

} // namespace wscope::model_parallel
