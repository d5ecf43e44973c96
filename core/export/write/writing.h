#pragma once

#include "core/export/write/staging.h"

namespace wscope {

/// Writes one unit's elements, and returns the CRC-32 of each piece.
std::vector<std::uint32_t> writeUnit(const ExportPlan& plan, const Staging& staging, const Schedule& schedule,
                                     const Unit& unit, const Job& job);
/// Adds headers, checksums and side files to files whose units are all written, and flushes them.
void completeFiles(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, const Completed& completed,
                   const Job& job);
/// Reads the staged files back from the disk, and holds them against the source.
void verifyFiles(const ExportPlan& plan, const Staging& staging, const Schedule& schedule, const Job& job);
/// The buffer memory that one writing thread may need.
std::uint64_t bytesPerWriter(const Layout& layout);

} // namespace wscope
