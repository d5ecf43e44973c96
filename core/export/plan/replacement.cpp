#include "core/export/plan/replacement.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/export/plan/output_place.h"
#include "core/formats/side_files/training_files.h"
#include "core/formats/side_files/weight_files.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope {
namespace {

namespace fs = std::filesystem;

bool replacesFolder(const ExportPlan& plan)
{
    std::error_code error;
    return infoOf(plan.options.target).isFolder() &&
           fs::is_directory(fs::symlink_status(absoluteOutput(plan.options.output), error));
}

std::set<std::string_view> namesWritten(const ExportPlan& plan)
{
    std::set<std::string_view> names;
    for (const FileLayout& file : plan.layout.files) {
        names.insert(file.name);
    }
    return names;
}

bool isSourceFile(const ExportPlan& plan, const std::string& name)
{
    return std::ranges::any_of(plan.source->files, [&](const CheckpointFile& file) {
        return file.liesAt(fs::path(plan.options.output) / name);
    });
}

[[noreturn]] void refuse(const ExportPlan& plan, std::string cause)
{
    throw Error(ErrorKind::Invalid, plan.options.output, std::move(cause), "write to another place");
}

/// Refuses to write the whole checkpoint over one of its own shards or rank files, which would ruin the set.
void refuseOneOfSeveral(const ExportPlan& plan)
{
    const std::vector<const CheckpointFile*> files = ownFilesOf(*plan.source);
    // The other files of a torch_xla checkpoint are only ever reached through its main one.
    const std::size_t first = plan.source->abilities.hasOneMainFile ? 1 : 0;
    for (std::size_t i = first; files.size() > 1 && i < files.size(); ++i) {
        if (files[i]->liesAt(plan.options.output)) {
            refuse(plan, fmt::format("it is only one of the source's {} files", files.size()));
        }
    }
}

std::optional<std::string> weightsHiddenByOutput(const ExportPlan& plan)
{
    return infoOf(plan.options.target).isFolder() ? std::nullopt : weightsHiddenBy(plan.options.output);
}

/// True if the export holds the source's tensors as they are.
bool isFaithfulCopy(const ExportPlan& plan)
{
    const auto isUnchanged = [](const PlannedTensor& tensor) {
        return tensor.key == tensor.source.key && tensor.written == tensor.source.stored;
    };
    return plan.source->editDigest.empty() && plan.tensors.size() == plan.source->tensors.size() &&
           std::ranges::all_of(plan.tensors, isUnchanged);
}

/// Loaders take model.safetensors before an index or a pytorch_model.bin. Models are often published with a
/// faithful safetensors copy beside their PyTorch file, so that alone is allowed.
void refuseHidingSource(const ExportPlan& plan)
{
    const std::optional<std::string> hidden = weightsHiddenByOutput(plan);
    if (!hidden || (isFaithfulCopy(plan) && !contains(*hidden, fs::path(plan.options.output).extension().string()))) {
        return;
    }
    const std::string folder = parentOf(plan.options.output);
    if (std::ranges::any_of(plan.source->files,
                            [&](const CheckpointFile& file) { return file.liesAt(joinLocation(folder, *hidden)); })) {
        throw Error(
            ErrorKind::Invalid, plan.options.output,
            fmt::format("loaders would take it instead of the source's {}", *hidden),
            fmt::format("write to another folder, or replace the model by giving {} as the output, with --overwrite",
                        folder));
    }
}

/// Refuses an export into the source's folder if some of the source's files would stay, since a loader would take
/// them instead of the export or along with it.
void refuseHalfAReplacement(const ExportPlan& plan, const std::set<std::string_view>& replaced)
{
    const ExportOptions& options = plan.options;
    const bool takesAPart = options.inference || !options.root.empty() || !options.selection.isEverything();
    for (const CheckpointFile* file : ownFilesOf(*plan.source)) {
        if (infoOf(options.target).pointsIntoSource || !file->liesAt(fs::path(options.output) / file->name)) {
            continue;
        }
        if (!replaced.contains(file->name) && !takesAPart) {
            refuse(plan, fmt::format("the source's {} would stay beside an export of the same tensors", file->name));
        }
        if (replaced.contains(file->name) && plan.source->abilities.pointsIntoOtherFiles &&
            file->name.ends_with(".safetensors")) {
            refuse(plan, fmt::format("{} may hold tensors that the offload index does not list", file->name));
        }
    }
}

/// Only the top folder's older weights are retired, and a loader would take those of a pipeline's component.
void refuseStaleComponents(const ExportPlan& plan)
{
    const std::set<std::string_view> written = namesWritten(plan);
    std::set<std::string> components;
    for (const FileLayout& file : plan.layout.files) {
        if (!file.slots.empty() && contains(file.name, "/")) {
            components.insert(file.name.substr(0, file.name.find('/') + 1));
        }
    }
    for (const std::string& component : components) {
        const std::string folder = joinLocation(plan.options.output, component);
        if (!isRealFolder(folder)) {
            continue;
        }
        for (const auto& [name, model] : weightFilesIn(folder)) {
            if (!written.contains(component + name) && !contains(model, ".")) {
                refuse(plan, fmt::format("{}{} would stay beside the new weights", component, name));
            }
        }
    }
}

/// accelerate loads whichever format it finds first, so an older file would hide the new one.
std::vector<std::string> olderNumberedModels(const ExportPlan& plan)
{
    const std::set<std::string_view> written = namesWritten(plan);
    const Folder folder(plan.options.output);
    std::vector<std::string> older;
    for (const std::string_view name : written) {
        if (const std::string twin = isNumberedModelFile(name) ? numberedModelInOtherFormat(name) : "";
            folder.hasFile(twin) && !written.contains(twin)) {
            older.push_back(twin);
        }
    }
    return older;
}

} // namespace

Replacement replacementBy(const ExportPlan& plan)
{
    Replacement replacement;
    if (!replacesFolder(plan)) {
        return replacement;
    }
    // The last file is the index, or the only one with weights.
    const std::string written = modelNameOf(plan.layout.files.back().name);
    for (const auto& [name, model] : weightFilesIn(plan.options.output)) {
        // An offload index points into its source, which must then stay.
        const bool isPointedAt = infoOf(plan.options.target).pointsIntoSource && name != "index.json" &&
                                 !name.ends_with(".dat") && isSourceFile(plan, name);
        if (model != written) {
            replacement.others.push_back(name);
        } else if (!isPointedAt) {
            replacement.retired.push_back(name);
        }
    }
    std::ranges::move(olderNumberedModels(plan), std::back_inserter(replacement.retired));
    return replacement;
}

void refuseHarmToSource(const ExportPlan& plan, const Replacement& replacement)
{
    refuseStaleComponents(plan);
    refuseOneOfSeveral(plan);
    refuseHidingSource(plan);
    if (!replacesFolder(plan)) {
        return;
    }
    for (const std::string& name : replacement.others) {
        if (!replacement.retired.empty() && isSourceFile(plan, name)) {
            refuse(plan, fmt::format("the source is {}, and the export would replace {} beside it", name,
                                     listOf(replacement.retired)));
        }
    }
    std::set<std::string_view> replaced = namesWritten(plan);
    replaced.insert(replacement.retired.begin(), replacement.retired.end());
    refuseHalfAReplacement(plan, replaced);
}

std::vector<std::string> notesOn(const ExportPlan& plan, const Replacement& replacement)
{
    if (const std::optional<std::string> hidden = weightsHiddenByOutput(plan)) {
        return {fmt::format("Loaders will take this file instead of the {} beside it.", *hidden)};
    }
    if (!replacesFolder(plan)) {
        return {};
    }
    const std::set<std::string_view> written = namesWritten(plan);
    std::vector<std::string> going = replacement.retired;
    std::vector<std::string> staying = replacement.others;
    for (const Entry& entry : listFolder(plan.options.output)) {
        if ((isTrainingFile(entry.name) || isNumberedModelFile(entry.name)) && !written.contains(entry.name) &&
            std::ranges::find(going, entry.name) == going.end()) {
            staying.push_back(entry.name);
        }
    }
    std::erase_if(going, [&](const std::string& name) { return written.contains(name); });
    std::vector<std::string> notes;
    if (plan.tensors.size() < plan.source->tensors.size() && isSourceFile(plan, plan.layout.files.back().name)) {
        notes.push_back(fmt::format("This replaces the source with {} of its {}.", formatInteger(plan.tensors.size()),
                                    countOf(plan.source->tensors.size(), "tensor")));
    }
    if (!going.empty()) {
        notes.push_back(fmt::format("Replacing the output removes {}.", listOf(going, 5)));
    }
    if (!staying.empty()) {
        notes.push_back(fmt::format("Replacing the output does not touch {}.", listOf(staying, 5)));
    }
    return notes;
}

} // namespace wscope
