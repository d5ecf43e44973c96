#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "core/analysis/audit/check_table.h"
#include "core/analysis/report/report.h"
#include "core/base/text.h"
#include "core/io/input_errors.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::cli {
namespace {

void printJson(const Audit& audit, Terminal& terminal)
{
    JsonOutput json(terminal);
    json.field("summary", audit.summary());
    json.field("verdict", audit.verdict());
    json.field("not_checked", Value::list({audit.notChecked.begin(), audit.notChecked.end()}));
    json.field("ignored", audit.ignored);
    json.beginList("findings");
    for (const Finding& finding : audit.findings) {
        json.item(findingValue(finding));
    }
    json.beginList("not_scanned");
    for (const Audit::Skipped& skipped : audit.notScanned) {
        json.item(Value::dict({{"key", skipped.key}, {"reason", skipped.reason}}));
    }
    json.finish();
}

void printText(const Audit& audit, Terminal& terminal)
{
    for (const Finding& finding : audit.findings) {
        terminal.printLine(fmt::format("{} [{}]: {}", nameOf(finding.severity), finding.check, finding.message));
        terminal.printLine("    " + finding.why);
        terminal.printLine("    " + finding.remedy);
        terminal.printLine("");
    }
    constexpr std::size_t mostShown = 10;
    for (const Audit::Skipped& skipped :
         std::span(audit.notScanned).first(std::min(mostShown, audit.notScanned.size()))) {
        terminal.printLine(fmt::format("not scanned: {} ({})", skipped.key, skipped.reason));
    }
    terminal.printLine(audit.verdict());
    if (!audit.notChecked.empty()) {
        terminal.printLine(audit.caveat());
    }
    terminal.printLine(audit.summary() + ".");
}

void requireKnownChecks(const std::vector<std::string>& ids)
{
    for (const std::string& id : ids) {
        if (findCheck(id) == nullptr) {
            std::vector<std::string> known;
            std::ranges::transform(allChecks(), std::back_inserter(known),
                                   [](const Check& check) { return std::string(check.id); });
            std::ranges::sort(known);
            throw Error(ErrorKind::Invalid, "--ignore", "there is no check called " + inQuotes(id),
                        "the checks are " + listOf(known, known.size()));
        }
    }
}

} // namespace

Exit runAudit(const Arguments& arguments, Terminal& terminal)
{
    requireKnownChecks(arguments.ignoredChecks);
    const Checkpoint checkpoint = openSelection(arguments, terminal);
    StatsCache cache;
    Audit audit = auditCheckpoint(checkpoint, cache, terminal.job());
    audit.ignore(
        [&](const Finding& finding) { return std::ranges::count(arguments.ignoredChecks, finding.check) > 0; });
    // A file that changed under the scan is no finding about the checkpoint.
    checkUnchanged(checkpoint);
    (arguments.json ? printJson : printText)(audit, terminal);
    if (!arguments.report.empty()) {
        writeReport(arguments.report, auditReport(checkpoint, audit, cache, terminal.job()), {&checkpoint}, terminal);
    }
    return audit.count(Severity::Error) > 0 ? Exit::Found : Exit::Fine;
}

} // namespace wscope::cli
