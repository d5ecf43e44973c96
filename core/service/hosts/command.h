#pragma once

#include "core/io/ssh/calls.h"

namespace wscope::hosts {

/// A command line of wscope's, to be run on the host. Its words never pass through a shell.
struct RunCommand {
    static constexpr std::string_view name = "command";
    static constexpr bool writesFiles = true;
    struct Part {
        std::string output;
        std::string remark;
        std::optional<std::pair<std::string, std::string>> file; // one of `ownFiles`, and its content
    };
    using Reply = int;

    std::vector<std::string> words;
    std::string recipe;                // the content of the one to apply, if it is not on the host
    std::vector<std::string> ownFiles; // reports that belong on the machine that asks
};

} // namespace wscope::hosts
