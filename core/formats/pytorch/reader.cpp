#include "core/base/numbers.h"
#include "core/formats/opening/rank_pieces.h"
#include "core/formats/pytorch/pytorch.h"
#include "core/formats/pytorch/state_walker.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::pytorch {
namespace {

using pickle::Node;

/// torch_xla's "xser" format leaves a numbered reference in place of each tensor, which has a file of its own.
class ExternalTensors {
public:
    ExternalTensors(const std::string& mainFile, CheckpointBuilder& builder)
        : m_folder(mainFile + ".tensors"), m_builder(builder)
    {
    }

    bool any() const { return !m_tensors.empty(); }

    std::optional<Tensor> at(Node node)
    {
        const auto number = node.shortName() == "TensorReference" ? node["tid"].count() : std::nullopt;
        if (!number) {
            return std::nullopt;
        }
        SourcePtr& source = m_tensors[*number];
        if (!source) {
            if (const auto failure = failureOf([&] { source = load(*number); })) {
                source = unreadableSource(DType::Unknown, {}, *failure);
            }
        }
        return makeTensor({}, source);
    }

private:
    SourcePtr load(std::uint64_t number)
    {
        TorchFile file(m_builder.openFile(fmt::format("{}/tensor_{}.pt", m_folder, number)));
        m_builder.addGlobals(file.graph().globals());
        return TensorFinder(file).require(file.root(), "its content");
    }

    std::string m_folder;
    CheckpointBuilder& m_builder;
    std::unordered_map<std::uint64_t, SourcePtr> m_tensors;
};

void noteUnusedStorage(const TensorFinder& finder, CheckpointBuilder& builder)
{
    std::uint64_t unused = 0;
    std::unordered_set<const TensorSource*> views;
    for (const TensorFinder::Usage& usage : finder.wastefulStorages()) {
        unused += usage.size - usage.used;
        views.insert(usage.views.begin(), usage.views.end());
    }
    Finding finding{.check = "unused-storage",
                    .why = "torch.save writes the whole storage behind a slice, with whatever else it holds.",
                    .remedy = "Export the checkpoint, which writes only the tensors, or clone slices before saving."};
    for (const Tensor& tensor : builder.checkpoint.tensors) {
        if (views.contains(tensor.stored.get())) {
            finding.keys.push_back(tensor.key);
        }
    }
    if (!finding.keys.empty()) {
        finding.message = fmt::format("{} of the file belongs to no tensor, in the storage behind {}.",
                                      formatBytes(unused), countOf(finding.keys.size(), "key"));
        builder.addFinding(std::move(finding));
    }
}

/// A DTensor whose piece is smaller than its whole.
bool isPiece(Node node, const Tensor& local)
{
    const std::optional<Shape> whole =
        wrapperShape(node.shortName().starts_with("_rebuild_parameter") ? node.arguments().item(0) : node);
    return whole && *whole != local.shape();
}

bool savesShards(const TorchFile& file)
{
    return file.root()["shard_metadata"]["world_size"].count() > 1U ||
           std::ranges::any_of(file.graph().globals(),
                               [](const std::string& name) { return name.ends_with(".ShardedTensor"); });
}

} // namespace

void read(TorchFile& file, CheckpointBuilder& builder)
{
    TensorFinder finder(file);
    ExternalTensors external(file.file()->name(), builder);
    std::vector<std::string> pieces;
    StateWalker(finder, builder, [&](Node node, const std::string& key) {
        std::optional<Tensor> tensor = finder.at(node);
        if (tensor && isPiece(node, *tensor)) {
            pieces.push_back(key);
        }
        return tensor ? std::move(tensor) : external.at(node);
    }).walk(file.root());
    if (std::optional<TorchFile> constants = file.constants(); constants && constants->root().size() > 0) {
        TensorFinder inConstants(*constants);
        StateWalker(inConstants, builder).walk(constants->root(), "CONSTANTS");
    }
    builder.describe(external.any() ? "PyTorch/XLA (xser)" : std::string(file.description()));
    noteUnusedStorage(finder, builder);
    if (!pieces.empty() || savesShards(file)) {
        builder.addFinding(rankPieceFinding(file.file()->name(), "a sharded model", std::move(pieces)));
    }
}

} // namespace wscope::pytorch
