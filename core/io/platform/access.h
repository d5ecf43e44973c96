#pragma once

#include <filesystem>

namespace wscope {

/// Gives `to` the owner, group, mode and access control lists of `from`, as far as this user may. Returns false if
/// any of them still differs, or if either path is a link or is missing.
bool copyAccess(const std::filesystem::path& from, const std::filesystem::path& to);

} // namespace wscope
