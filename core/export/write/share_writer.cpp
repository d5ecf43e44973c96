#include "core/export/write/share_writer.h"

#include "core/base/numbers.h"
#include "core/base/storage_pace.h"
#include "core/base/thread_pool.h"
#include "core/export/write/writing.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace wscope {
namespace {

void requireRoom(const ExportPlan& plan, std::uint64_t bytes)
{
    if (const std::optional<std::uint64_t> free = freeSpaceAt(plan.options.output); free && *free < bytes) {
        throw Error(
            ErrorKind::Io, plan.options.output,
            fmt::format("the export needs {}, and only {} of space is free", formatBytes(bytes), formatBytes(*free)),
            "free some space, or write to another disk");
    }
}

} // namespace

ShareWriter::ShareWriter(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, unsigned part,
                         unsigned parts)
    : m_plan(plan), m_staging(staging), m_schedule(schedule), m_part(part), m_parts(parts),
      m_units(schedule.share(part, parts)), m_completed(staging.readJournals(schedule))
{
}

void ShareWriter::write(const Job& job)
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
        record(); // An older journal may list units of a file that has since been lost.
    }
    job.beginStage("Writing", bytes);
    constexpr std::uint64_t defaultMemoryBytes = 128 << 20;
    const std::uint64_t budget = m_plan.options.memoryBytes != 0 ? m_plan.options.memoryBytes : defaultMemoryBytes;
    std::atomic<std::size_t> next = 0;
    const auto writeInTurn = [&](std::size_t /*writer*/) {
        try {
            for (std::size_t i = next++; i < pending.size(); i = next++) {
                noteWritten(pending[i], writeUnit(m_plan, m_staging, m_schedule, m_schedule.units[pending[i]], job));
            }
        } catch (...) {
            next = pending.size();
            throw;
        }
    };
    const std::uint64_t writers = budget / std::max(bytesPerWriter(m_plan.layout), 2 * slowReadBytes);
    parallelFor(std::max<std::uint64_t>(writers, 1), job, writeInTurn, m_schedule.work);
}

void ShareWriter::record()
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

void ShareWriter::noteWritten(std::size_t unit, std::vector<std::uint32_t> crcs)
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

} // namespace wscope
