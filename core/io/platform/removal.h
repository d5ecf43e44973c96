#pragma once

#include <filesystem>

namespace wscope {

/// Removes what it can of a folder, and never throws. The names are gone when it returns, but the room of large
/// files comes back a moment later: freeing a gigabyte can take a second, and a cancel should not wait for that.
void removeFolder(const std::filesystem::path& folder);

} // namespace wscope
