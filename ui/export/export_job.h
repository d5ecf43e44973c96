#pragma once

#include "core/export/plan/options.h"
#include "ui/base/job_queue.h"

namespace wscope::ui {

/// Plans and runs an export. It plans when its turn comes, so that it sees the free space of that moment.
JobRequest exportJob(const QString& verb, const CheckpointPtr& checkpoint, const ExportOptions& options);

/// Beside the source, with `suffix` added to its name; in the home folder if the source is remote or in a cache.
std::string suggestedOutput(const std::string& source, std::string_view suffix, Target target);

} // namespace wscope::ui
