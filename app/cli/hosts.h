#pragma once

#include "app/cli/commands.h"

#include <span>

namespace wscope::cli {

/// Runs the command on the SSH host that has all that it reads and writes. Nothing if there is no such host.
std::optional<Exit> runBesideData(const Arguments& arguments, std::span<const char* const> words, Terminal& terminal);

/// `wscope serve`: answers on standard input and output until they end.
[[noreturn]] void serve();

} // namespace wscope::cli
