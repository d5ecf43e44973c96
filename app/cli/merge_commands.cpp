#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/base/numbers.h"

#include "core/export/write/run.h"
#include "core/merge/extraction.h"
#include "core/service/exporting.h"

#include <fmt/format.h>

namespace wscope::cli {
namespace {

void printJson(const Extraction& extraction, const std::string& output, std::uint64_t bytes, Terminal& terminal)
{
    JsonOutput json(terminal);
    json.field("output", output);
    json.field("bytes", bytes);
    json.field("summary", extraction.summary());
    json.beginList("tensors");
    for (const Extraction::Change& change : extraction.changes) {
        json.item(Value::dict({{"key", change.key},
                               {"as", nameOf(change.way)},
                               {"l2", change.size},
                               {"kept", change.kept},
                               {"reason", change.reason.empty() ? Value() : Value(change.reason)}}));
    }
    json.finish();
}

void printTable(const Extraction& extraction, Terminal& terminal)
{
    Table table({"KEY", "AS", ">CHANGE", ">KEPT", "WHY"});
    for (const Extraction::Change& change : extraction.changes) {
        table.add({change.key, std::string(nameOf(change.way)), figure(change.size), formatShare(change.kept),
                   change.reason});
    }
    terminal.print(table.text() + "\n");
    terminal.printLine(extraction.summary());
}

} // namespace

Exit runMerge(const Arguments& arguments, Terminal& terminal)
{
    const auto open = [&](const std::string& path) { return openInput(path, arguments, terminal); };
    return runExportOf(mergeCheckpoints(arguments.merging, arguments.selection, open, terminal.job()), arguments,
                       terminal);
}

Exit runExtractLora(const Arguments& arguments, Terminal& terminal)
{
    const ExportOptions& options = arguments.exporting;
    const Checkpoint base = openInput(arguments.paths.front(), arguments, terminal);
    const Checkpoint tuned = openInput(arguments.paths.back(), arguments, terminal);
    checkAdapterOutput(options, base, tuned);
    const Extraction extraction = extractAdapter(
        base, tuned, {arguments.spectrum.top, arguments.selection, arguments.spectrum.memoryBytes}, terminal.job());
    const ExportOutcome written =
        service::write(std::make_shared<const Checkpoint>(extraction.adapter), options, terminal.job());
    if (arguments.json) {
        printJson(extraction, options.output, written.bytes, terminal);
    } else {
        printTable(extraction, terminal);
        terminal.remark(fmt::format("Wrote {}: {}.", options.output, formatBytes(written.bytes)));
    }
    return Exit::Fine;
}

} // namespace wscope::cli
