#pragma once

#include "core/export/write/staging.h"

#include <chrono>
#include <mutex>
#include <set>

namespace wscope {

/// Writes a share's units, and now and then records in its journal those that have reached the disk.
class ShareWriter {
public:
    ShareWriter(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, unsigned part,
                unsigned parts);

    /// Checks for room, and writes the units that no journal vouches for.
    void write(const Job& job);

    /// Flushes what is written, and only then lists it in the journal.
    void record();

    const Completed& completed() const { return m_completed; }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::seconds betweenRecords{2};

    void noteWritten(std::size_t unit, std::vector<std::uint32_t> crcs);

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

} // namespace wscope
