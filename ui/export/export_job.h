#pragma once

#include "core/export/plan/options.h"
#include "ui/base/job_queue.h"

namespace wscope::ui {

/// Plans and runs an export. It plans when its turn comes, so that it sees the free space of that moment.
JobRequest exportJob(const QString& verb, const CheckpointPtr& checkpoint, const ExportOptions& options);

/// The first few messages, and a count of the rest.
QString faultsText(std::span<const Finding> faults);

/// The folder of the run that a checkpoint belongs to, going by names alone.
std::optional<std::string> runHolding(const std::string& location);

/// Beside the source, with `suffix` added to its name. It is never inside a run, where a trainer may delete it, and it
/// is in the home folder if the source is remote or in a cache.
std::string suggestedOutput(const std::string& source, std::string_view suffix, Target target);

} // namespace wscope::ui
