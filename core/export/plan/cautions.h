#pragma once

#include "core/base/job.h"
#include "core/export/plan/options.h"

namespace wscope {

/// Sentences on how an export that is written as asked may still mislead whatever loads it.
/// `written` is the checkpoint after every selection, rename and cast.
std::vector<std::string> cautionsOn(const Checkpoint& written, const ExportOptions& options, const Job& job);

/// The errors that the structural audit finds in what is about to be written.
std::vector<Finding> faultsOf(Checkpoint written, Target target);

} // namespace wscope
