#include "core/formats/deepspeed/tag_folder.h"

#include <fmt/format.h>

namespace wscope::deepspeed {
namespace {

using pickle::Kind;
using pickle::Node;

void refuseByNames(const Folder& folder)
{
    static const NamePattern otherRank(R"(.*mp_rank_0*[1-9]\d*_(?:model|optim)_states\.pt)");
    static const NamePattern experts(R"((?:.*expert_\d+|expp_rank_\d+)_.*_states\.pt)");
    static const NamePattern layers(R"(layer_\d+-.*model_states\.pt)");
    static const NamePattern offloaded("offloaded_tensors");
    for (const auto& [pattern, what] : {std::pair{&otherRank, "tensor or pipeline parallelism"},
                                        {&experts, "expert parallelism"},
                                        {&layers, "pipeline parallelism"},
                                        {&offloaded, "NVMe offload"}}) {
        if (const std::vector<std::string> names = folder.namesMatching(*pattern); !names.empty()) {
            throw cannotMerge(folder.path(names.front()), what);
        }
    }
}

} // namespace

StateFile::StateFile(const std::string& path, CheckpointBuilder& builder) : saved(builder.openFile(path))
{
    builder.addGlobals(saved.graph().globals());
}

std::vector<NamedShape> namedShapesAt(Node dict, const std::string& where)
{
    std::vector<NamedShape> shapes;
    for (std::size_t i = 0; i < dict.size(); ++i) {
        const std::optional<Shape> shape = dict.value(i).counts();
        if (!shape) {
            throw malformed(where, fmt::format("{} has no valid shape", inQuotes(dict.key(i).text())));
        }
        declaredBytes(where, dict.key(i).text(), DType::Float32, *shape);
        shapes.push_back({std::string(dict.key(i).text()), *shape});
    }
    return shapes;
}

BufferLayout bufferLayoutAt(Node shapes, const std::string& where)
{
    if (shapes.kind() == Kind::Dict) {
        return {namedShapesAt(shapes, where)};
    }
    BufferLayout layout;
    std::unordered_set<std::uint32_t> seen;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        if (shapes.item(i).size() > 0 && !seen.insert(shapes.item(i).id()).second) {
            throw malformed(where, "param_shapes repeats a group");
        }
        layout.push_back(namedShapesAt(shapes.item(i), where));
    }
    return layout;
}

TagFolder::TagFolder(Folder folder) : m_folder(std::move(folder))
{
    refuseByNames(m_folder);
    static const NamePattern perRank(R"((bf16_|)zero_pp_rank_\d+_mp_rank_00_(model|optim)_states\.pt)");
    for (const std::string& name : m_folder.namesMatching(perRank)) {
        const std::vector<std::string> groups = *perRank.groups(name);
        m_modelPerRank = m_modelPerRank || groups[1] == "model";
        if (groups[1] == "optim" && !m_optimizerPrefix) {
            m_optimizerPrefix = groups[0];
        }
    }
}

std::string TagFolder::modelPath(int rank) const
{
    return m_folder.path(m_modelPerRank ? fmt::format("zero_pp_rank_{}_mp_rank_00_model_states.pt", rank)
                                        : "mp_rank_00_model_states.pt");
}

std::string TagFolder::optimizerPath(int rank, bool bfloat16) const
{
    return m_folder.path(fmt::format("{}zero_pp_rank_{}_mp_rank_00_optim_states.pt",
                                     m_optimizerPrefix.value_or(bfloat16 ? "bf16_" : ""), rank));
}

Error cannotMerge(const std::string& where, std::string_view what)
{
    return {ErrorKind::Unsupported, where,
            fmt::format("this DeepSpeed checkpoint was saved with {}, whose pieces cannot be merged here", what),
            "merge it with DeepSpeed's ds_to_universal or with the trainer's own converter"};
}

void refuseModelParallel(const StateFile& model)
{
    const Node root = model.root();
    const auto refuseIf = [&](bool found, std::string_view what) {
        if (found) {
            throw cannotMerge(model.path(), what);
        }
    };
    refuseIf(root["mp_world_size"].count() > 1U,
             "tensor or pipeline parallelism (mp_world_size is above 1, so there is an mp_rank_01)");
    const Node degrees = root["checkpoint_parallel_dimensions"];
    for (std::size_t i = 0; i < degrees.size(); ++i) {
        refuseIf(degrees.value(i).count() > 1U && !degrees.key(i).text().starts_with("dp"),
                 fmt::format("{} above 1", inQuotes(degrees.key(i).text())));
    }
    refuseIf(root["module"].isNone(), "pipeline parallelism (its module is None)");
    refuseIf(root["ds_autoep_layers"].size() > 0, "expert parallelism (ds_autoep_layers)");
    refuseIf(root["ds_config"]["zero_optimization"]["mics_shard_size"].count() > 0U, "MiCS (mics_shard_size)");
}

void addNested(CheckpointBuilder& builder, std::initializer_list<std::string_view> path, SourcePtr source)
{
    std::string key;
    Nesting nesting;
    for (const std::string_view part : path) {
        appendStep(key, nesting, StepKind::TextKey, part);
    }
    builder.addTensor(makeTensor(std::move(key), std::move(source), std::move(nesting)));
}

} // namespace wscope::deepspeed
