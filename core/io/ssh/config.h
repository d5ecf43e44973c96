#pragma once

#include <string>
#include <vector>

namespace wscope::ssh {

/// The names on the Host lines of an ssh config and of the files that it includes, less the patterns.
std::vector<std::string> configuredHosts(const std::string& path);

} // namespace wscope::ssh
