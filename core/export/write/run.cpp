#include "core/export/write/run.h"

#include "core/base/text.h"
#include "core/export/plan/output_place.h"
#include "core/export/plan/replacement.h"
#include "core/export/write/publish.h"
#include "core/export/write/share_writer.h"
#include "core/export/write/writing.h"

#include <algorithm>
#include <filesystem>
#include <fmt/format.h>

namespace wscope {
namespace {

namespace fs = std::filesystem;

bool wantsFolder(const ExportPlan& plan)
{
    return infoOf(plan.options.target).isFolder();
}

void finish(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, const Completed& completed,
            const Job& job)
{
    completeFiles(plan, staging, schedule, completed, job);
    if (plan.options.verify) {
        verifyFiles(plan, staging, schedule, job);
    }
    checkUnchanged(*plan.source);
    checkOutput(plan);
    job.throwIfStopped();
    const fs::path output = absoluteOutput(plan.options.output);
    if (!wantsFolder(plan)) {
        publishFile(staging.pathOf(plan.layout.files.front()), output);
        return;
    }
    FolderPublication publication{
        staging.filesFolder(), output, staging.spareFolder(), {}, replacementBy(plan).retired};
    std::ranges::transform(plan.layout.files, std::back_inserter(publication.names), &FileLayout::name);
    publishFolder(publication);
}

void requireEveryShare(const ExportPlan& plan, const Staging& staging, const Schedule& schedule,
                       const Completed& completed)
{
    const unsigned parts = staging.partsSeen();
    if (parts == 0) {
        throw Error(ErrorKind::Missing, plan.options.output,
                    staging.holdsAnotherExport()
                        ? "its parts were written with other options, or from a source that has since changed"
                        : "no part of it has been written",
                    "run each part and the finish with the same options");
    }
    std::vector<std::string> missing;
    for (unsigned part = 1; part <= parts; ++part) {
        if (std::ranges::any_of(schedule.share(part, parts), [&](std::size_t unit) { return !completed[unit]; })) {
            missing.push_back(fmt::format("{}/{}", part, parts));
        }
    }
    if (!missing.empty()) {
        throw Error(ErrorKind::Missing, plan.options.output,
                    fmt::format("{} {} {} missing or unfinished", missing.size() == 1 ? "part" : "parts",
                                listOf(missing, 20), missing.size() == 1 ? "is" : "are"),
                    fmt::format("run the same command with --part {}{}, then with --finish", missing.front(),
                                missing.size() == 1 ? "" : " and so on"));
    }
}

} // namespace

void checkOutput(const ExportPlan& plan)
{
    const std::string& output = plan.options.output;
    if (output.empty()) {
        throw Error(ErrorKind::Invalid, "", "the export has no output", "name a file or a folder");
    }
    const fs::file_status status = fs::symlink_status(output);
    if (fs::exists(status) && !fs::is_symlink(status) &&
        !(wantsFolder(plan) ? fs::is_directory(status) : fs::is_regular_file(status))) {
        throw Error(ErrorKind::Exists, output,
                    wantsFolder(plan) ? "it exists, and is not a folder" : "it exists, and is not an ordinary file",
                    "choose another name");
    }
    if (!plan.options.overwrite && isOccupied(output, wantsFolder(plan))) {
        throw Error(ErrorKind::Exists, output, "it already exists",
                    "choose another name, or have it replaced (--overwrite)");
    }
}

void checkAdapterOutput(const ExportOptions& options, const Checkpoint& base, const Checkpoint& tuned)
{
    for (const Checkpoint* model : {&base, &tuned}) {
        if (std::error_code absent; std::filesystem::equivalent(options.output, model->location, absent)) {
            throw Error(ErrorKind::Invalid, options.output, "it is one of the two models",
                        "write the adapter to a new folder");
        }
    }
    if (!options.overwrite && isOccupied(options.output, true)) {
        throw Error(ErrorKind::Exists, options.output, "it is already there",
                    "choose another place, or replace it (--overwrite)");
    }
}

void runExport(const ExportPlan& plan, const Job& job)
{
    checkOutput(plan);
    const Schedule schedule(plan.layout);
    Staging staging(plan, Staging::Access::Alone);
    try {
        staging.clear(plan.options.resume);
        ShareWriter writer(plan, staging, schedule, 1, 1);
        try {
            writer.write(job);
        } catch (const Error& error) {
            if (plan.options.resume && error.kind() == ErrorKind::Cancelled) {
                writer.record();
            }
            throw;
        }
        finish(plan, staging, schedule, writer.completed(), job);
    } catch (const std::exception&) {
        // Work is kept for a resume only where trying again can help.
        const ErrorKind kind = currentError().kind();
        if (!plan.options.resume || (kind != ErrorKind::Cancelled && kind != ErrorKind::Io)) {
            staging.remove();
        }
        throw;
    }
    staging.remove();
}

bool hasInterruptedExport(const std::string& output)
{
    std::error_code error;
    return !output.empty() && fs::is_directory(Staging::placeFor(output), error);
}

std::string interruptedExportPlace(const std::string& output)
{
    return Staging::placeFor(output).string();
}

void runExportPart(const ExportPlan& plan, unsigned part, unsigned parts, const Job& job)
{
    checkOutput(plan);
    const Schedule schedule(plan.layout);
    const Staging staging(plan, Staging::Access::Shared);
    ShareWriter writer(plan, staging, schedule, part, parts);
    writer.write(job);
    writer.record();
}

void finishExportParts(const ExportPlan& plan, const Job& job)
{
    checkOutput(plan);
    const Schedule schedule(plan.layout);
    const bool wasBegun = hasInterruptedExport(plan.options.output);
    Staging staging(plan, Staging::Access::Alone);
    if (!wasBegun) {
        staging.remove();
        throw Error(ErrorKind::Missing, plan.options.output, "no part of it has been written",
                    "run each part first, with --part K/N");
    }
    const Completed completed = staging.readJournals(schedule);
    requireEveryShare(plan, staging, schedule, completed);
    staging.clear(true);
    staging.createFiles(job);
    finish(plan, staging, schedule, completed, job);
    staging.remove();
}

} // namespace wscope
