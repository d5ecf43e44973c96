#pragma once

#include "core/export/plan/plan.h"

namespace wscope {

/// Throws if something is in the way that may not, or cannot, be replaced.
void checkOutput(const ExportPlan& plan);

/// The same for an adapter that is yet to be extracted, which takes long. It must not land in either model's folder.
void checkAdapterOutput(const ExportOptions& options, const Checkpoint& base, const Checkpoint& tuned);

/// Checks for room, writes to a staging place, flushes, verifies if asked, and publishes by renaming.
/// If it fails or is cancelled, nothing is left and any older output is whole. If the process is killed, or if
/// `resume` was set, the staging place stays, and a run with `resume` carries on from there.
void runExport(const ExportPlan& plan, const Job& job = {});

/// True if an interrupted export to this output left something to resume.
bool hasInterruptedExport(const std::string& output);
/// The hidden folder that holds it.
std::string interruptedExportPlace(const std::string& output);

/// Writes share `part` (from 1) of `parts` into the staging place. Any machine may run any share, again if it failed.
void runExportPart(const ExportPlan& plan, unsigned part, unsigned parts, const Job& job = {});
/// Checks that every share is there, and publishes the same bytes as runExport would.
void finishExportParts(const ExportPlan& plan, const Job& job = {});

} // namespace wscope
