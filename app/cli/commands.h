#pragma once

#include "app/cli/arguments.h"
#include "app/cli/terminal.h"

namespace wscope::cli {

enum class Exit { Fine = 0, Found = 1, Failed = 2 };

Exit runCommand(const Arguments& arguments, Terminal& terminal);

Exit runList(const Arguments& arguments, Terminal& terminal);
Exit runStats(const Arguments& arguments, Terminal& terminal);
Exit runAudit(const Arguments& arguments, Terminal& terminal);
Exit runDiff(const Arguments& arguments, Terminal& terminal);
Exit runTimeline(const Arguments& arguments, Terminal& terminal);
Exit runSpectrum(const Arguments& arguments, Terminal& terminal);
Exit runConvert(const Arguments& arguments, Terminal& terminal);
Exit runMerge(const Arguments& arguments, Terminal& terminal);
Exit runExtractLora(const Arguments& arguments, Terminal& terminal);

/// Plans and writes a checkpoint as the options of `convert` ask.
Exit runExportOf(Checkpoint checkpoint, const Arguments& arguments, Terminal& terminal);

/// Opens all of a checkpoint, and remarks on damage and on whatever else the reader warns of.
Checkpoint openInput(const std::string& path, const Arguments& arguments, Terminal& terminal);
/// The same for the first path, cut to --keys and --drop.
Checkpoint openSelection(const Arguments& arguments, Terminal& terminal);
/// Refuses a --keys that left no tensor, which is likely a slip.
void requireSelected(bool anyIsLeft, const Arguments& arguments);
/// Throws if a report of this name would replace or hide a checkpoint, or replace any file that is not a page.
void checkReportPath(const std::string& path);
/// Refuses a path that is one of the checkpoints' own files.
void writeReport(const std::string& path, const std::string& html, std::initializer_list<const Checkpoint*> sources,
                 Terminal& terminal);

} // namespace wscope::cli
