#include "core/base/thread_pool.h"
#include "core/formats/pytorch/state_walker.h"
#include "core/formats/rank_files/dtensor.h"
#include "core/formats/rank_files/rank_files.h"
#include "core/formats/side_files/side_files.h"
#include "core/tensor/boxes.h"

#include <fmt/format.h>

namespace wscope::rank_files {
namespace {

/// The groups are the kind and the number of ranks.
const NamePattern& rankPattern()
{
    static const NamePattern pattern(R"((model|optim|extra_state)_world_size_([1-9]\d{0,4})_rank_\d+\.pt)");
    return pattern;
}

struct RankFile {
    std::string path;
    CheckpointBuilder builder;
    std::unordered_map<std::string, Distribution> distributions;
    std::optional<Error> failure;
};

void readRank(RankFile& rank)
{
    pytorch::TorchFile file(rank.builder.openFile(rank.path));
    if (std::ranges::any_of(file.graph().globals(),
                            [](const std::string& name) { return name.ends_with(".ShardedTensor"); })) {
        throw Error(ErrorKind::Unsupported, rank.path,
                    "it holds one rank's ShardedTensor pieces, which cannot be merged here",
                    "save with a device mesh, or with torch.distributed.checkpoint");
    }
    pytorch::TensorFinder finder(file);
    pytorch::StateWalker(finder, rank.builder, [&](pickle::Node node, const std::string& key) {
        if (std::optional<Distribution> distribution = distributionAt(node, rank.path, key)) {
            rank.distributions.emplace(key, std::move(*distribution));
        }
        return finder.at(node);
    }).walk(file.root());
}

struct Piece {
    int rank;
    const Tensor* tensor;
    const Distribution* distribution; // null for a plain tensor, which is a replica
};

class Merger {
public:
    Merger(std::vector<RankFile>& ranks, CheckpointBuilder& merged) : m_ranks(ranks), m_merged(merged) {}

    void run()
    {
        std::vector<std::string_view> keys;
        std::unordered_map<std::string_view, std::vector<Piece>> pieces;
        for (std::size_t r = 0; r < m_ranks.size(); ++r) {
            const RankFile& rank = m_ranks[r];
            m_lost = m_lost ? m_lost : rank.failure;
            for (const Tensor& tensor : rank.builder.checkpoint.tensors) {
                const auto found = rank.distributions.find(tensor.key);
                if (!pieces.contains(tensor.key)) {
                    keys.push_back(tensor.key);
                }
                pieces[tensor.key].push_back(
                    {static_cast<int>(r), &tensor, found == rank.distributions.end() ? nullptr : &found->second});
            }
        }
        for (const std::string_view key : keys) {
            const Tensor& first = *pieces[key].front().tensor;
            m_merged.addTensor(makeTensor(first.key, wholeOf(pieces[key]), first.nesting));
        }
    }

private:
    SourcePtr wholeOf(const std::vector<Piece>& pieces)
    {
        const Piece& first = pieces.front();
        const Shape& shape = first.distribution != nullptr ? first.distribution->wholeShape : first.tensor->shape();
        const Shape mesh = meshShapeOf(pieces);
        std::vector<Box> boxes;
        for (const auto& [rank, tensor, distribution] : pieces) {
            if (distribution != nullptr && distribution->coordinate.empty()) {
                continue;
            }
            auto [offsets, sizes] =
                distribution != nullptr ? boxOf(*distribution, mesh) : std::pair(Shape(shape.size()), shape);
            if (sizes != tensor->shape() && (elementCount(sizes) > 0 || tensor->elements() > 0)) {
                return unreadableSource(
                    tensor->dtype(), shape,
                    m_lost.value_or(
                        malformed(m_ranks[rank].path, fmt::format("its piece of {} does not fit the other ranks'",
                                                                  inQuotes(tensor->key)))));
            }
            boxes.push_back({std::move(offsets), tensor->stored, rank});
        }
        m_merged.addReplicas(first.tensor->key, boxes);
        SourcePtr whole =
            boxesSource(first.tensor->dtype(), shape, std::move(boxes), m_ranks[first.rank].path, first.tensor->key);
        return whole->problem() != nullptr && m_lost ? unreadableSource(whole->dtype(), shape, *m_lost) : whole;
    }

    /// How a mesh records its own shape changes between releases, so it is taken from the ranks' coordinates.
    static Shape meshShapeOf(const std::vector<Piece>& pieces)
    {
        Shape mesh;
        for (const Piece& piece : pieces) {
            const Shape coordinate = piece.distribution != nullptr ? piece.distribution->coordinate : Shape();
            mesh.resize(std::max(mesh.size(), coordinate.size()));
            for (std::size_t m = 0; m < coordinate.size(); ++m) {
                mesh[m] = std::max(mesh[m], coordinate[m] + 1);
            }
        }
        return mesh;
    }

    std::vector<RankFile>& m_ranks;
    CheckpointBuilder& m_merged;
    std::optional<Error> m_lost;
};

std::vector<RankFile> readRanks(const Folder& folder, std::string_view kind, int count,
                                const CheckpointBuilder& builder)
{
    std::vector<RankFile> ranks;
    ranks.reserve(count);
    for (int rank = 0; rank < count; ++rank) {
        ranks.push_back(
            {folder.path(fmt::format("{}_world_size_{}_rank_{}.pt", kind, count, rank)), builder.part(), {}, {}});
    }
    const auto readOne = [&](std::size_t i) {
        ranks[i].failure = ranks[i].builder.attempt([&] { readRank(ranks[i]); });
    };
    parallelFor(ranks.size(), builder.job().silent(), readOne, Work::Reading);
    return ranks;
}

CheckpointBuilder merged(std::vector<RankFile> ranks, const CheckpointBuilder& builder)
{
    CheckpointBuilder whole = builder.part();
    Merger(ranks, whole).run();
    for (RankFile& rank : ranks) {
        rank.builder.checkpoint.tensors.clear();
        if (!whole.checkpoint.values.empty()) {
            rank.builder.checkpoint.values.clear();
        }
        whole.absorb(std::move(rank.builder));
    }
    return whole;
}

std::string anyMember(const Folder& folder, const std::string& chosen)
{
    if (!chosen.empty()) {
        return chosen;
    }
    const std::vector<std::string> names = folder.namesMatching(rankPattern());
    const auto model = std::ranges::find_if(names, [](const std::string& name) { return name.starts_with("model"); });
    return model == names.end() ? "" : *model;
}

} // namespace

bool recognises(const Folder& folder, const std::string& chosen)
{
    return rankPattern().matches(anyMember(folder, chosen)) && !chosen.starts_with("extra_state");
}

void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder)
{
    const int count = numberIn(rankPattern().groups(anyMember(folder, chosen))->back());
    builder.absorb(merged(readRanks(folder, "model", count, builder), builder));
    if (folder.hasFile(fmt::format("optim_world_size_{}_rank_0.pt", count))) {
        std::vector<RankFile> ranks = readRanks(folder, "optim", count, builder);
        // Without DTensors these are FSDP1's flat pieces, which record nothing of where they belong.
        if (count == 1 || ranks.front().failure || !ranks.front().distributions.empty()) {
            builder.absorb(merged(std::move(ranks), builder), "optimizer");
        } else {
            for (const RankFile& rank : ranks) {
                builder.listIgnored(rank.path, rank.builder.checkpoint.files.front().size);
            }
        }
    }
    readSideFilesNear(folder.hasFolder("huggingface") ? folder.child("huggingface") : folder, builder);
    builder.describe("FSDP rank files", count);
}

} // namespace wscope::rank_files
