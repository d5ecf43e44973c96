#include "core/checkpoint/nested_value.h"
#include "core/formats/model_parallel/joiner.h"
#include "core/formats/model_parallel/model_parallel.h"
#include "core/formats/side_files/side_files.h"

#include <fmt/format.h>

namespace wscope::model_parallel {
namespace {

const NamePattern& rankPattern()
{
    static const NamePattern pattern(R"(consolidated\.(\d{2,4})\.pth)");
    return pattern;
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    return chosen.empty() && !folder.namesMatching(rankPattern()).empty();
}

/// Nothing counts the ranks, but each has its share of the heads that params.json gives.
std::uint64_t ranksByShape(const Value& params, const Checkpoint& rank)
{
    const Tensor* query = findSlot(layouts::meta, rank, layouts::Slot::Query);
    const std::uint64_t heads = params["n_heads"].unsignedInteger().value_or(0);
    const std::optional<std::uint64_t> headSize = params["head_dim"].unsignedInteger();
    const std::uint64_t rows = headSize ? heads * *headSize : params["dim"].unsignedInteger().value_or(0);
    return query != nullptr && query->shape()[0] > 0 ? std::min(rows / query->shape()[0], mostRanks) : 0;
}

void read(const Folder& folder, const std::string&, CheckpointBuilder& builder)
{
    readSideFiles(folder, builder);
    const std::string last = folder.namesMatching(rankPattern()).back();
    const std::vector<FileContents> sample = readFiles({folder.path(last)}, builder);
    const auto ranks =
        std::max<std::uint64_t>(numberIn(rankPattern().groups(last)->front()) + 1,
                                ranksByShape(sideFileOf(builder.checkpoint, "params"), sample[0].builder.checkpoint));
    std::vector<std::string> paths;
    paths.reserve(ranks);
    for (std::uint64_t rank = 0; rank < ranks; ++rank) {
        paths.push_back(folder.path(fmt::format("consolidated.{:02}.pth", rank)));
    }
    std::vector<FileContents> files = readFiles(paths, builder);
    if (ranks == 1) {
        builder.absorb(std::move(files[0].builder));
    } else {
        Joiner joiner(layouts::meta, ranks, paths, files);
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            for (const Tensor& piece : files[rank].builder.checkpoint.tensors) {
                joiner.add(piece.key, rank, rank, piece);
            }
        }
        absorbAllButTensors(files, builder, [](std::string_view) { return true; });
        joiner.finish(builder);
    }
    builder.describe("Meta's consolidated files", static_cast<int>(ranks));
}

} // namespace

Format metaDescriptor()
{
    return {.name = "meta", .folderReader = readerOfFolders<recognises, read>()};
}

} // namespace wscope::model_parallel
