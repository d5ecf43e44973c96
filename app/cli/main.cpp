#include "app/cli/commands.h"
#include "app/cli/hosts.h"
#include "core/base/text.h"

#include <cstdio>

namespace wscope::cli {
namespace {

Exit run(const Arguments& arguments, std::span<const char* const> words)
{
    Terminal terminal(arguments.quiet);
    const JobScope scope(terminal.job());
    const std::optional<Exit> status = runBesideData(arguments, words, terminal);
    return status ? *status : runCommand(arguments, terminal);
}

} // namespace
} // namespace wscope::cli

int main(int argc, char** argv)
{
    using namespace wscope;
    try {
        const std::optional<cli::Arguments> arguments = cli::parseArguments(argc, argv);
        if (arguments && arguments->serves) {
            cli::serve();
        }
        return static_cast<int>(arguments ? cli::run(*arguments, {argv + 1, argv + argc}) : cli::Exit::Fine);
    } catch (const std::exception&) {
        std::fputs(("wscope: " + printable(currentError().what()) + "\n").c_str(), stderr);
        return static_cast<int>(cli::Exit::Failed);
    }
}
