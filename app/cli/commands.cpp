#include "app/cli/commands.h"

#include "core/base/text.h"
#include "core/formats/opening/open.h"
#include "core/io/location.h"
#include "core/io/platform/output.h"

#include "core/base/numbers.h"
#include "core/base/thread_pool.h"
#include "core/formats/formats.h"
#include "core/io/platform/process.h"
#include "core/io/ssh/address.h"
#include <fmt/format.h>

namespace wscope::cli {

Checkpoint openInput(const std::string& path, const Arguments& arguments, Terminal& terminal)
{
    Checkpoint checkpoint = openCheckpoint(path, {.partial = arguments.partial}, terminal.job());
    if (ssh::isAddress(checkpoint.location)) {
        std::uint64_t bytes = 0;
        std::ranges::for_each(checkpoint.tensors, [&](const Tensor& tensor) { bytes += tensor.bytes(); });
        terminal.remark(fmt::format("The job's files are not all on one host, so up to {} of {} will cross the link.",
                                    formatBytes(bytes), checkpoint.location));
    }
    for (const Finding& finding : checkpoint.findings) {
        if (finding.severity != Severity::Note && arguments.command != Command::Audit) {
            terminal.remark(fmt::format("{}: {}", nameOf(finding.severity), finding.message));
        }
    }
    return checkpoint;
}

Checkpoint openSelection(const Arguments& arguments, Terminal& terminal)
{
    Checkpoint checkpoint = openInput(arguments.paths.front(), arguments, terminal);
    requireMatches(checkpoint, arguments.selection);
    return selected(std::move(checkpoint), arguments.selection);
}

void requireSelected(bool anyIsLeft, const Arguments& arguments)
{
    if (!anyIsLeft && !arguments.selection.keys.empty()) {
        throw Error(ErrorKind::Invalid, "--keys", "no tensor matches " + listOf(arguments.selection.keys),
                    "list the keys to see their names");
    }
}

void checkReportPath(const std::string& path)
{
    const std::string target = normaliseLocation(path);
    const auto refuse = [&](std::string cause) {
        throw Error(ErrorKind::Invalid, target, std::move(cause), "give the report a name that ends in .html");
    };
    if (formatByExtension(target) != nullptr || hasForeignExtension(target)) {
        refuse("this is a checkpoint's name, and a report must not take its place");
    }
    if (std::error_code absent; !std::filesystem::is_regular_file(target, absent)) {
        return;
    }
    const Folder folder(parentOf(target));
    const Candidate existing(folder, baseName(target));
    const std::string_view start = trim(existing.head());
    const bool isNamedAsPage = toLower(target).ends_with(".html") || toLower(target).ends_with(".htm");
    if (fileFormatOf(existing) != nullptr) {
        refuse("it would replace a checkpoint");
    }
    if (!isNamedAsPage && !start.empty() && !start.starts_with('<')) {
        refuse("it would replace a file that is not an earlier report");
    }
}

void writeReport(const std::string& path, const std::string& html, std::initializer_list<const Checkpoint*> sources,
                 Terminal& terminal)
{
    if (terminal.isFileElsewhere(path)) {
        terminal.sendFile(path, html);
        return;
    }
    const std::string target = normaliseLocation(path);
    for (const Checkpoint* source : sources) {
        for (const CheckpointFile& file : source->files) {
            if (file.liesAt(target)) {
                throw Error(ErrorKind::Invalid, target, "it would replace a file of the checkpoint",
                            "give it another name");
            }
        }
    }
    if (isRemote(target)) {
        throw Error(ErrorKind::Invalid, target,
                    "it can only be written to the machine that has the checkpoints, or to this one",
                    "give a local path");
    }
    writeFileAtomically(target, html);
    terminal.remark("Wrote " + target);
}

Exit runCommand(const Arguments& arguments, Terminal& terminal)
{
    setThreadCount(arguments.threads != 0 ? arguments.threads : usableCores());
    setReaderCount(arguments.threads != 0 ? arguments.threads : usualReaderCount);
    if (!arguments.report.empty() && !terminal.isFileElsewhere(arguments.report)) {
        checkReportPath(arguments.report);
    }
    switch (arguments.command) {
    case Command::List:
        return runList(arguments, terminal);
    case Command::Stats:
        return runStats(arguments, terminal);
    case Command::Audit:
        return runAudit(arguments, terminal);
    case Command::Diff:
        return runDiff(arguments, terminal);
    case Command::Timeline:
        return runTimeline(arguments, terminal);
    case Command::Spectrum:
        return runSpectrum(arguments, terminal);
    case Command::Convert:
        return runConvert(arguments, terminal);
    case Command::Merge:
        return runMerge(arguments, terminal);
    case Command::ExtractLora:
        return runExtractLora(arguments, terminal);
    }
    return Exit::Failed;
}

} // namespace wscope::cli
