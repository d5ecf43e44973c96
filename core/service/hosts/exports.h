#pragma once

#include "core/io/ssh/link.h"
#include "core/merge/merge.h"
#include "core/service/exporting.h"

/// Exports whose source or output is on a host.
namespace wscope::hosts {

/// True if the host that has the checkpoint also has all else that the export reads.
bool readsInPlace(const Checkpoint& checkpoint, const ExportOptions& options);
/// And the output too, so that no weight crosses the link.
bool writesInPlace(const Checkpoint& checkpoint, const ExportOptions& options);

/// These two are for an output on a host.
ExportPreview preview(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job);
/// If the link drops, it connects again and resumes.
ExportOutcome write(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job);

/// Plans on this machine for an output on a host, and writes there.
ExportPlan planToSend(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job,
                      Auditing auditing = Auditing::IfEdited);
void send(const ExportPlan& plan, const Job& job);

/// Nothing unless the models and the output are all on one host.
std::optional<ExportOutcome> writeMerge(MergeOptions merging, const ExportOptions& options, const Job& job);

/// For a plan that reads in place.
std::vector<std::pair<std::size_t, CastLoss>> castLosses(const ExportPlan& plan, const Job& job);
/// For an export that writes in place. Returns what the host's wscope says of the jobs.
std::string submitToSlurm(const Checkpoint& checkpoint, const ExportOptions& options, unsigned tasks, const Job& job);

} // namespace wscope::hosts
