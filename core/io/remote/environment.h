#pragma once

#include <initializer_list>
#include <string>

namespace wscope::remote {

/// The value of the first of these variables that is set and not empty, trimmed; or else `fallback`.
std::string firstVariable(std::initializer_list<const char*> names, std::string fallback = {});
/// The same for a path, with "~" expanded.
std::string pathVariable(std::initializer_list<const char*> names, std::string fallback);
/// A small local file of settings. Empty if it cannot be read.
std::string settingsFile(const std::string& path);

} // namespace wscope::remote
