#include "core/export/replacement.h"

#include "core/base/text.h"
#include "core/export/publish.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/training_files.h"
#include "core/formats/weight_files.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope {
namespace {

namespace fs = std::filesystem;

bool replacesFolder(const ExportPlan& plan)
{
    std::error_code error;
    return infoOf(plan.options.target).extension.empty() &&
           fs::is_directory(fs::symlink_status(absoluteOutput(plan.options.output), error));
}

/// The last file is the index, or the only one with weights.
std::string familyWritten(const ExportPlan& plan)
{
    return huggingface::familyOf(plan.layout.files.back().name);
}

bool isSourceFile(const ExportPlan& plan, const std::string& name)
{
    return std::ranges::any_of(plan.source->files, [&](const CheckpointFile& file) {
        std::error_code error;
        return file.bytes && fs::equivalent(file.bytes->name(), fs::path(plan.options.output) / name, error);
    });
}

} // namespace

std::vector<std::string> filesToRetire(const ExportPlan& plan)
{
    std::vector<std::string> names;
    if (!replacesFolder(plan)) {
        return names;
    }
    const std::string written = familyWritten(plan);
    for (const auto& [name, family] : weightFilesIn(plan.options.output)) {
        // An offload index points into its source, which must then stay.
        const bool isPointedAt = plan.options.target == Target::OffloadFolder && name != "index.json" &&
                                 !name.ends_with(".dat") && isSourceFile(plan, name);
        if (family == written && !isPointedAt) {
            names.push_back(name);
        }
    }
    return names;
}

std::vector<std::string> notesOnReplacing(const ExportPlan& plan)
{
    if (!replacesFolder(plan)) {
        return {};
    }
    std::set<std::string_view> written;
    for (const FileLayout& file : plan.layout.files) {
        written.insert(file.name);
    }
    std::vector<std::string> going = filesToRetire(plan);
    std::vector<std::string> staying;
    const std::string replaced = familyWritten(plan);
    for (const auto& [name, family] : weightFilesIn(plan.options.output)) {
        if (family == replaced) {
            continue;
        }
        if (!going.empty() && isSourceFile(plan, name)) {
            throw Error(ErrorKind::Invalid, plan.options.output,
                        fmt::format("the source is {}, and the export would replace {} beside it", name, listOf(going)),
                        "write to another folder, or to a single file");
        }
        staying.push_back(name);
    }
    for (const Entry& entry : listFolder(plan.options.output)) {
        if (isTrainingFile(entry.name) && !written.contains(entry.name)) {
            staying.push_back(entry.name);
        }
    }
    std::erase_if(going, [&](const std::string& name) { return written.contains(name); });
    std::vector<std::string> notes;
    if (!going.empty()) {
        notes.push_back(fmt::format("Replacing the output removes {}.", listOf(going, 5)));
    }
    if (!staying.empty()) {
        notes.push_back(fmt::format("Replacing the output does not touch {}.", listOf(staying, 5)));
    }
    return notes;
}

} // namespace wscope
