#include "core/base/checked.h"
#include "core/base/text.h"
#include "core/formats/deepspeed/deepspeed.h"
#include "core/formats/deepspeed/parameter_state.h"
#include "core/formats/pytorch/pytorch.h"
#include "core/formats/pytorch/state_walker.h"
#include "core/formats/side_files/side_files.h"
#include "core/tensor/partitions.h"

#include <fmt/format.h>
#include <set>
#include <utility>

namespace wscope::deepspeed {
namespace {

using pickle::Node;

bool isPointerName(std::string_view name)
{
    return name == "latest" || name == "latest_universal";
}

bool holdsOwnFiles(const Folder& folder)
{
    return std::ranges::any_of(folder.entries(), [](const Entry& entry) { return isOwnName(entry.name); });
}

/// The folder that a `latest` file names, whether or not it exists.
std::optional<Folder> pointedFolder(const Folder& folder, std::string_view pointer)
{
    const ByteSourcePtr file = folder.hasFile(pointer) ? openBytes(folder.path(pointer)) : nullptr;
    if (!file || file->size() > 1024) {
        return std::nullopt;
    }
    const std::string text = readString(*file, 0, file->size());
    const std::string_view tag = trim(std::string_view(text).substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    return tag.empty() ? std::nullopt : std::optional(Folder(folder.pathOfUntrusted(tag, file->name())));
}

bool exists(const Folder& folder)
{
    const std::optional<Entry> entry = statLocation(folder.location());
    return entry && entry->isFolder;
}

std::optional<Folder> tagFolderOf(const Folder& folder, const std::string& chosen)
{
    if (isOwnName(chosen) || (chosen.empty() && holdsOwnFiles(folder))) {
        return folder;
    }
    if (!chosen.empty()) {
        return isPointerName(chosen) ? pointedFolder(folder, chosen) : std::nullopt;
    }
    for (const std::string_view pointer : {"latest", "latest_universal"}) {
        // Other programs write files of this name too.
        std::optional<Folder> tag;
        failureOf([&] { tag = pointedFolder(folder, pointer); });
        if (tag && exists(*tag) && holdsOwnFiles(*tag)) {
            return tag;
        }
    }
    return std::nullopt;
}

/// Under stage 3 each rank's model file has a flat piece of every frozen parameter.
void addFrozenPieces(const TagFolder& tag, StateFile& model, CheckpointBuilder& builder)
{
    const std::vector<NamedShape> frozen = namedShapesAt(model.root()["frozen_param_shapes"], model.path());
    const std::uint64_t ranks =
        std::clamp<std::uint64_t>(model.root()["dp_world_size"].count().value_or(1), 1, 1 << 17);
    std::vector<std::vector<SourcePtr>> pieces(frozen.size());
    const auto takeFrom = [&](StateFile& file) {
        const Node fragments = file.root()["frozen_param_fragments"];
        std::vector<SourcePtr> found;
        for (std::size_t i = 0; i < frozen.size(); ++i) {
            const std::string& name = frozen[i].name;
            found.push_back(file.tensors.require(fragments.key(i).text() == name ? fragments.value(i) : fragments[name],
                                                 inQuotes(name)));
            if (found[i]->elements() != divideRoundingUp(elementCount(frozen[i].shape), ranks) ||
                (!pieces[i].empty() && found[i]->dtype() != pieces[i].front()->dtype())) {
                throw malformed(file.path(), fmt::format("its piece of {} does not fit the others", inQuotes(name)));
            }
        }
        for (std::size_t i = 0; i < frozen.size(); ++i) {
            pieces[i].push_back(found[i]);
        }
    };
    takeFrom(model);
    for (int rank = 1; std::cmp_less(rank, ranks) && !frozen.empty(); ++rank) {
        const std::optional<Error> failure = builder.attempt([&] {
            StateFile file(tag.modelPath(rank), builder);
            takeFrom(file);
        });
        for (std::size_t i = 0; failure && i < frozen.size(); ++i) {
            pieces[i].push_back(unreadableSource(pieces[i].front()->dtype(), pieces[i].front()->shape(), *failure));
        }
    }
    for (std::size_t i = 0; i < frozen.size(); ++i) {
        const std::uint64_t each = pieces[i].front()->elements();
        addNested(builder, {"model", frozen[i].name},
                  stripedSource(std::make_shared<const Partitions>(std::move(pieces[i])), 0, each, frozen[i].shape));
    }
}

/// Under stage 3 the module's parameters are empty placeholders, and only its buffers are real.
void readModule(const TagFolder& tag, StateFile& model, pytorch::StateWalker& walker, CheckpointBuilder& builder)
{
    const Node module = model.root()["module"];
    if (!tag.hasModelPerRank()) {
        walker.walk(module, "model");
        return;
    }
    std::unordered_set<std::string_view> buffers;
    for (std::size_t i = 0; i < model.root()["buffer_names"].size(); ++i) {
        buffers.insert(model.root()["buffer_names"].item(i).text());
    }
    for (std::size_t i = 0; i < module.size(); ++i) {
        const std::optional<Tensor> tensor = model.tensors.at(module.value(i));
        if (tensor && buffers.contains(module.key(i).text())) {
            addNested(builder, {"model", module.key(i).text()}, tensor->stored);
        }
    }
    addFrozenPieces(tag, model, builder);
}

/// Gives each tied name the source of the name that owns it, under `root`.
void addTiedNames(Node tied, std::string_view root, CheckpointBuilder& builder)
{
    std::unordered_map<std::string, SourcePtr> sources;
    for (std::size_t i = 0; tied.size() > 0 && i < builder.checkpoint.tensors.size(); ++i) {
        sources.emplace(builder.checkpoint.tensors[i].key, builder.checkpoint.tensors[i].stored);
    }
    for (std::size_t i = 0; i < tied.size(); ++i) {
        // Before it was a dict, this was a list of pairs.
        const std::string_view name = (tied.isSequence() ? tied.item(i).item(0) : tied.key(i)).text();
        const auto owner =
            sources.find(joinKey(root, (tied.isSequence() ? tied.item(i).item(1) : tied.value(i)).text()));
        if (owner != sources.end() && !sources.contains(joinKey(root, name))) {
            addNested(builder, {root, name}, owner->second);
        }
    }
}

/// Everything in the model file but the module and the bookkeeping that the tensors already reflect.
void listModelValues(const StateFile& model, pytorch::StateWalker& walker)
{
    static const std::set<std::string_view> bookkeeping{
        "module", "buffer_names", "param_shapes", "frozen_param_shapes", "frozen_param_fragments", "shared_params"};
    const Node root = model.root();
    for (std::size_t i = 0; i < root.size(); ++i) {
        const std::string_view name = root.key(i).text();
        if (!name.empty() && !bookkeeping.contains(name) && !(name == "optimizer" && root.value(i).isNone())) {
            walker.walk(root.value(i), std::string(name));
        }
    }
}

OptimizerState addOptimizer(const TagFolder& tag, const StateFile& model, CheckpointBuilder& builder)
{
    OptimizerState state =
        tag.isUniversal() ? readUniversal(tag, model, builder) : readPartitioned(tag, model, builder);
    for (const ParameterState& parameter : state.parameters) {
        addNested(builder, {"master", parameter.name}, parameter.master);
    }
    addTiedNames(model.root()["shared_params"], "master", builder);
    for (const ParameterState& parameter : state.parameters) {
        for (const auto& [name, moment] : parameter.moments) {
            addNested(builder, {"optimizer", "state", parameter.name, name}, moment);
        }
    }
    return state;
}

std::string descriptionOf(const TagFolder& tag, const OptimizerState& state)
{
    if (tag.isUniversal()) {
        return "DeepSpeed universal checkpoint";
    }
    return state.stage == 0 ? "DeepSpeed (bfloat16 optimizer)" : fmt::format("DeepSpeed ZeRO-{}", state.stage);
}

void readTag(const TagFolder& tag, CheckpointBuilder& builder)
{
    StateFile model(tag.modelPath(0), builder);
    refuseModelParallel(model);
    if (model.root()["param_shapes"].isNone() && !tag.hasOptimizerFiles() && !tag.isUniversal()) {
        pytorch::read(model.saved, builder);
        builder.describe("DeepSpeed without ZeRO");
        return;
    }
    pytorch::StateWalker walker(model.tensors, builder);
    readModule(tag, model, walker, builder);
    addTiedNames(model.root()["shared_params"], "model", builder);
    const OptimizerState state = addOptimizer(tag, model, builder);
    listModelValues(model, walker);
    builder.describe(descriptionOf(tag, state), state.ranks);
}

} // namespace

bool isOwnName(std::string_view name)
{
    static const NamePattern pattern(R"((?:.*_)?mp_rank_\d+_(?:model|optim)_states\.pt|layer_\d+-.*model_states\.pt)");
    return pattern.matches(name);
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    const std::optional<Folder> tag = tagFolderOf(folder, chosen);
    return tag && (!isPointerName(chosen) || !exists(*tag) || holdsOwnFiles(*tag));
}

void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder)
{
    const Folder tag = tagFolderOf(folder, chosen).value();
    if (!exists(tag)) {
        throw Error(ErrorKind::Missing, tag.location(), fmt::format("the folder that '{}' names is missing", chosen),
                    "copy it again, or open another step's folder");
    }
    readTag(TagFolder(tag), builder);
    readSideFilesNear(tag.hasFile("config.json") ? tag : folder, builder);
}

void readOptimizerBeside(const Folder& folder, CheckpointBuilder& builder)
{
    const std::optional<Folder> place = tagFolderOf(folder, {});
    if (!place) {
        return;
    }
    CheckpointBuilder part = builder.part();
    const std::optional<Error> failure = failureOf([&] {
        const TagFolder tag(*place);
        if (tag.hasOptimizerFiles()) {
            const StateFile model(tag.modelPath(0), part);
            refuseModelParallel(model);
            part.checkpoint.ranks = addOptimizer(tag, model, part).ranks;
        }
    });
    if (!failure) {
        builder.absorb(std::move(part));
    } else if (failure->kind() != ErrorKind::Unsupported) {
        builder.addDamage(*failure);
    }
}

} // namespace wscope::deepspeed
