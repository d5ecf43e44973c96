#pragma once

#include "app/cli/commands.h"

namespace wscope::cli {

/// Submits the conversion as an array of parts and a finish that waits for them; a dry run prints the commands.
void submitToSlurm(const Arguments& arguments, const ExportOptions& options, Terminal& terminal);

} // namespace wscope::cli
