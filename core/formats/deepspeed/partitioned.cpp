#include "core/base/checked.h"
#include "core/base/thread_pool.h"
#include "core/formats/deepspeed/parameter_state.h"
#include "core/tensor/partitions.h"

#include <fmt/format.h>

namespace wscope::deepspeed {
namespace {

using pickle::Node;

constexpr std::uint64_t mostRanks = 1 << 17;

/// One rank's share of one flat buffer: the master weights, under an empty name, and then each moment.
using Share = std::vector<std::pair<std::string, SourcePtr>>;

struct RankState {
    bool striped = false; // stage 3 cuts every parameter; the others cut the whole buffer
    int stage = 0;
    std::uint64_t ranks = 0;
    std::vector<Share> shares;
    std::optional<Error> failure;
};

Error mixedSaves(const std::string& where, std::string_view what)
{
    return {ErrorKind::Malformed, where, fmt::format("{}, so the files are not all from one save", what),
            "copy the whole folder again, or use another checkpoint"};
}

Node innerOptimizer(Node state)
{
    return state["base_optimizer_state"].isNone() ? state["optimizer_state_dict"] : state["base_optimizer_state"];
}

std::uint64_t rankCountAt(Node count, const std::string& where)
{
    const std::optional<Shape> each = count.count() ? Shape{*count.count()} : count.counts();
    if (!each || each->empty() || each->front() == 0) {
        throw malformed(where, "it has no partition_count");
    }
    if (std::ranges::count(*each, each->front()) != std::ssize(*each)) {
        throw cannotMerge(where, "expert parallelism (its partition counts differ)");
    }
    if (each->front() > mostRanks) {
        throw pastLimit(where, "ranks", mostRanks);
    }
    return each->front();
}

RankState readRank(StateFile& file)
{
    const Node state = file.root()["optimizer_state_dict"];
    const Node stage = state["zero_stage"];
    RankState rank{.striped = !state["fp32_flat_groups"].isNone(),
                   .stage = static_cast<int>((stage.count() ? stage : stage.arguments().item(0)).count().value_or(0)),
                   .ranks = rankCountAt(state["partition_count"], file.path())};
    if (state["ds_zero_partition_groups"].size() > 0) {
        throw cannotMerge(file.path(), "expert parallelism (ds_zero_partition_groups)");
    }
    const Node masters = state[rank.striped ? "fp32_flat_groups" : "single_partition_of_fp32_groups"];
    for (std::size_t buffer = 0; buffer < masters.size(); ++buffer) {
        Share& share = rank.shares.emplace_back();
        share.emplace_back("", file.tensors.require(masters.item(buffer), "a buffer of master weights"));
        const Node moments = stateOfBuffer(innerOptimizer(state), buffer);
        for (std::size_t i = 0; i < moments.size(); ++i) {
            const std::optional<Tensor> tensor = file.tensors.at(moments.value(i));
            // Shorter ones are not per element: an 8-bit optimizer's code books and block scales.
            if (tensor && tensor->shape().size() == 1 && moments.key(i).text() != "step" &&
                !moments.key(i).text().starts_with("qmap") && tensor->elements() >= share.front().second->elements()) {
                share.emplace_back(moments.key(i).text(), tensor->stored);
            }
        }
    }
    return rank;
}

/// Cuts the ranks' shares of one flat buffer into its parameters.
class BufferCutter {
public:
    BufferCutter(const std::vector<RankState>& ranks, const RankState& sample, std::vector<std::string> paths)
        : m_ranks(ranks), m_sample(sample), m_paths(std::move(paths))
    {
    }

    void cut(std::size_t buffer, const std::vector<NamedShape>& parameters, std::vector<ParameterState>& out) const
    {
        std::uint64_t total = 0;
        for (const NamedShape& parameter : parameters) {
            total = checkedAdd(total, lengthOf(parameter)).value_or(UINT64_MAX);
        }
        const std::size_t first = out.size();
        for (const NamedShape& parameter : parameters) {
            out.push_back({.name = parameter.name});
        }
        for (const auto& [name, sample] : m_sample.shares[buffer]) {
            const PartitionsPtr partitions = gather(buffer, name, sample->dtype(), total);
            std::uint64_t offset = 0;
            for (std::size_t i = 0; i < parameters.size(); offset += lengthOf(parameters[i++])) {
                SourcePtr whole = m_sample.striped
                                      ? stripedSource(partitions, offset, lengthOf(parameters[i]), parameters[i].shape)
                                      : spanningSource(partitions, offset, parameters[i].shape);
                if (name.empty()) {
                    out[first + i].master = std::move(whole);
                } else {
                    out[first + i].moments.emplace_back(name, std::move(whole));
                }
            }
        }
    }

private:
    /// How far a parameter advances the offset in the buffer.
    std::uint64_t lengthOf(const NamedShape& parameter) const
    {
        return divideRoundingUp(elementCount(parameter.shape), m_sample.striped ? m_ranks.size() : 1);
    }

    PartitionsPtr gather(std::size_t buffer, const std::string& name, DType dtype, std::uint64_t total) const
    {
        // Stages 1 and 2 pad the buffer to a multiple of twice the ranks, and may cut the padding off again.
        const std::uint64_t each = m_sample.striped ? total : 2 * divideRoundingUp(total, 2 * m_ranks.size());
        // Early releases padded less. That cannot be allowed for once a lost rank's length has to be assumed.
        const bool anyLost =
            std::ranges::any_of(m_ranks, [](const RankState& rank) { return rank.failure.has_value(); });
        const std::uint64_t full = anyLost ? each : divideRoundingUp(total, m_ranks.size());
        std::vector<SourcePtr> pieces;
        std::uint64_t joined = 0;
        for (std::size_t rank = 0; rank < m_ranks.size(); ++rank) {
            const std::optional<Error>& failure = m_ranks[rank].failure;
            const SourcePtr piece = failure ? unreadableSource(dtype, {each}, *failure) : pieceOf(rank, buffer, name);
            const std::uint64_t least = m_sample.striped ? each : std::min(total - std::min(joined, total), full);
            if (!piece || piece->dtype() != dtype || piece->elements() > each || piece->elements() < least) {
                throw mixedSaves(m_paths[rank], fmt::format("buffer {} of {} does not fit the parameters' shapes",
                                                            buffer, name.empty() ? "master weights" : inQuotes(name)));
            }
            joined += piece->elements();
            pieces.push_back(piece);
        }
        return std::make_shared<const Partitions>(std::move(pieces));
    }

    SourcePtr pieceOf(std::size_t rank, std::size_t buffer, const std::string& name) const
    {
        const Share& share = m_ranks[rank].shares[buffer];
        const auto found = std::ranges::find(share, name, &Share::value_type::first);
        return found == share.end() ? nullptr : found->second;
    }

    const std::vector<RankState>& m_ranks;
    const RankState& m_sample;
    std::vector<std::string> m_paths;
};

} // namespace

OptimizerState readPartitioned(const TagFolder& tag, const StateFile& model, CheckpointBuilder& builder)
{
    const bool bfloat16 = model.root()["ds_config"]["bf16"]["enabled"].isTrue();
    BufferLayout layout = bufferLayoutAt(model.root()["param_shapes"], model.path());
    std::vector<RankState> ranks(1);
    ranks[0].failure = builder.attempt([&] {
        StateFile first(tag.optimizerPath(0, bfloat16), builder);
        ranks[0] = readRank(first);
        layout = layout.empty() ? bufferLayoutAt(first.root()["param_shapes"], first.path()) : layout;
        listSettings(first, innerOptimizer(first.root()["optimizer_state_dict"]), layout, builder);
    });
    ranks.resize(ranks[0].failure ? rankCountAt(model.root()["dp_world_size"], model.path()) : ranks[0].ranks);

    std::vector<std::string> paths;
    paths.reserve(ranks.size());
    std::vector<CheckpointBuilder> parts(ranks.size(), builder.part());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        paths.push_back(tag.optimizerPath(static_cast<int>(rank), bfloat16));
    }
    const auto readOne = [&](std::size_t i) {
        ranks[i + 1].failure = parts[i + 1].attempt([&] {
            StateFile file(paths[i + 1], parts[i + 1]);
            ranks[i + 1] = readRank(file);
        });
    };
    parallelFor(ranks.size() - 1, builder.job().silent(), readOne, Work::Reading);
    std::ranges::for_each(parts, [&](CheckpointBuilder& part) { builder.absorb(std::move(part)); });

    OptimizerState state{.ranks = static_cast<int>(ranks.size())};
    const auto sample = std::ranges::find_if(ranks, [](const RankState& rank) { return !rank.failure; });
    if (sample == ranks.end()) {
        return state;
    }
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const RankState& rank = ranks[i];
        if (!rank.failure && (rank.striped != sample->striped || rank.stage != sample->stage ||
                              rank.ranks != ranks.size() || rank.shares.size() != layout.size())) {
            throw mixedSaves(paths[i], "its stage, number of ranks or number of buffers differs from the others'");
        }
    }
    state.stage = sample->stage;
    const BufferCutter cutter(ranks, *sample, std::move(paths));
    for (std::size_t buffer = 0; buffer < layout.size(); ++buffer) {
        cutter.cut(buffer, layout[buffer], state.parameters);
    }
    return state;
}

} // namespace wscope::deepspeed
