#pragma once

#include <string>
#include <vector>

namespace wscope::ui {

/// The latest first.
std::vector<std::string> recentLocations();
/// A URL with a query or a password is not kept, since that may be a credential.
void rememberLocation(const std::string& location);
void forgetLocations();

} // namespace wscope::ui
