#include "core/export/run.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/thread_pool.h"
#include "core/export/publish.h"
#include "core/export/writing.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>
#include <utility>

namespace wscope {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

bool wantsFolder(const ExportPlan& plan)
{
    return infoOf(plan.options.target).extension.empty();
}

void requireRoom(const ExportPlan& plan, std::uint64_t bytes)
{
    if (const std::optional<std::uint64_t> free = freeSpaceAt(plan.options.output); free && *free < bytes) {
        throw Error(
            ErrorKind::Io, plan.options.output,
            fmt::format("the export needs {}, and only {} of space is free", formatBytes(bytes), formatBytes(*free)),
            "free some space, or write to another disk");
    }
}

/// Writes a share's units, and now and then records in its journal those that have reached the disk.
class ShareWriter {
public:
    ShareWriter(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, unsigned part, unsigned parts)
        : m_plan(plan), m_staging(staging), m_schedule(schedule), m_part(part), m_parts(parts),
          m_units(schedule.share(part, parts)), m_completed(staging.readJournals(schedule))
    {
    }

    void write(const Job& job)
    {
        std::vector<std::size_t> pending = m_units;
        std::erase_if(pending, [&](std::size_t unit) { return m_completed[unit].has_value(); });
        std::uint64_t bytes = 0;
        for (const std::size_t unit : pending) {
            bytes += m_schedule.units[unit].bytes;
        }
        requireRoom(m_plan, bytes + (m_parts == 1 ? m_plan.outputBytes - m_schedule.bytes : 0));
        m_staging.createFiles(job);
        if (m_parts > 1 || m_plan.options.resume) {
            record(); // It may have vouched for a file that is gone.
        }
        job.beginStage("Writing", bytes);
        const std::uint64_t budget = m_plan.options.memoryBytes != 0 ? m_plan.options.memoryBytes : defaultMemoryBytes;
        std::atomic<std::size_t> next = 0;
        parallelFor(
            std::clamp<std::uint64_t>(budget / bytesPerWriter(m_plan.layout), 1, threadCount()), job, [&](std::size_t) {
                try {
                    for (std::size_t i = next++; i < pending.size(); i = next++) {
                        noteWritten(pending[i],
                                    writeUnit(m_plan, m_staging, m_schedule, m_schedule.units[pending[i]], job));
                    }
                } catch (...) {
                    next = pending.size();
                    throw;
                }
            });
    }

    /// Flushes what is written, and only then vouches for it.
    void record()
    {
        std::unique_lock lock(m_mutex);
        const Completed snapshot = m_completed;
        const std::set<std::uint32_t> files = std::exchange(m_unflushed, {});
        lock.unlock();
        for (const std::uint32_t file : files) {
            OutputFile(m_staging.pathOf(m_plan.layout.files[file])).flush();
        }
        checkUnchanged(*m_plan.source);
        m_staging.writeJournal(m_part, m_parts, snapshot, m_units);
    }

    const Completed& completed() const { return m_completed; }

private:
    static constexpr std::uint64_t defaultMemoryBytes = 128 << 20;
    static constexpr std::chrono::seconds betweenRecords{2};

    void noteWritten(std::size_t unit, std::vector<std::uint32_t> crcs)
    {
        std::unique_lock lock(m_mutex);
        m_completed[unit] = std::move(crcs);
        m_unflushed.insert(m_schedule.units[unit].file);
        if (const Clock::time_point start = Clock::now(); start > m_nextRecord) {
            m_nextRecord = Clock::time_point::max();
            lock.unlock();
            record();
            lock.lock();
            // Where recording is slow it happens seldom, and so stays a small part of the time.
            m_nextRecord = Clock::now() + std::max<Clock::duration>(betweenRecords, 10 * (Clock::now() - start));
        }
    }

    const ExportPlan& m_plan;
    const Staging& m_staging;
    const Schedule& m_schedule;
    unsigned m_part;
    unsigned m_parts;
    std::vector<std::size_t> m_units;
    std::mutex m_mutex;
    Completed m_completed;
    std::set<std::uint32_t> m_unflushed;
    Clock::time_point m_nextRecord = Clock::now() + betweenRecords;
};

std::vector<std::string> filesToRetire(const ExportPlan& plan, const fs::path& output)
{
    std::vector<std::string> names =
        fs::is_directory(fs::symlink_status(output)) ? weightFilesIn(output.string()) : std::vector<std::string>();
    // An offload index points into its source, which must then stay.
    std::erase_if(names, [&](const std::string& name) {
        return plan.options.target == Target::OffloadFolder &&
               std::ranges::any_of(plan.source->files, [&](const CheckpointFile& file) {
                   std::error_code error;
                   return file.bytes && file.name != "index.json" && !file.name.ends_with(".dat") &&
                          fs::equivalent(file.bytes->name(), output / name, error);
               });
    });
    return names;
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
        staging.filesFolder(), output, staging.spareFolder(), {}, filesToRetire(plan, output)};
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
