#include "app/cli/commands.h"
#include "core/base/text.h"
#include "core/base/thread_pool.h"
#include "core/io/platform/process.h"

#include <cstdio>

namespace wscope::cli {
namespace {

Exit run(const Arguments& arguments)
{
    setThreadCount(arguments.threads != 0 ? arguments.threads : usableCores());
    Terminal terminal(arguments.quiet);
    const JobScope scope(terminal.job());
    if (!arguments.report.empty()) {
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
    }
    return Exit::Failed;
}

} // namespace
} // namespace wscope::cli

int main(int argc, char** argv)
{
    using namespace wscope;
    try {
        const std::optional<cli::Arguments> arguments = cli::parseArguments(argc, argv);
        return static_cast<int>(arguments ? cli::run(*arguments) : cli::Exit::Fine);
    } catch (const std::exception&) {
        std::fputs(("wscope: " + printable(currentError().what()) + "\n").c_str(), stderr);
        return static_cast<int>(cli::Exit::Failed);
    }
}
