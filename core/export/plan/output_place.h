#pragma once

#include <filesystem>
#include <string>
#include <string_view>

/// What is at the place where an export will go.
namespace wscope {

/// The name of the staging folder when it has to lie inside the output.
constexpr std::string_view insideStagingName = ".wscope-partial";

/// Neither of these follows a link.
bool isRealFolder(const std::filesystem::path& path);
bool isThere(const std::filesystem::path& path);

/// The output's absolute path. It ends in the output's own name, even if that is a link, and never in "." or "..".
std::filesystem::path absoluteOutput(const std::string& output);
/// True if writing there would replace something. An empty folder does not count when a folder is wanted.
bool isOccupied(const std::string& output, bool wantsFolder);

} // namespace wscope
