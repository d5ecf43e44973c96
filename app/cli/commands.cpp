#include "app/cli/commands.h"

#include "core/base/text.h"
#include "core/formats/opening/open.h"
#include "core/io/location.h"
#include "core/io/platform/output.h"

#include <fmt/format.h>

namespace wscope::cli {

Checkpoint openInput(const std::string& path, const Arguments& arguments, Terminal& terminal)
{
    Checkpoint checkpoint = openCheckpoint(path, {.partial = arguments.partial}, terminal.job());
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

void writeReport(const std::string& path, const std::string& html, std::initializer_list<const Checkpoint*> sources,
                 Terminal& terminal)
{
    const std::string target = normaliseLocation(path);
    for (const Checkpoint* source : sources) {
        for (const CheckpointFile& file : source->files) {
            if (file.liesAt(target)) {
                throw Error(ErrorKind::Invalid, target, "the report would replace a file of the checkpoint",
                            "give it another name");
            }
        }
    }
    writeFileAtomically(target, html);
    terminal.remark("Wrote " + target);
}

} // namespace wscope::cli
