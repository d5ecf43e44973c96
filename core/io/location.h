#pragma once

#include "core/io/byte_source.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// A location is a local path or a URL, with "/" between its parts. Readers reach files only through these
/// functions, so every format opens from anywhere. Links are followed for content but never resolved in names.
namespace wscope {

struct Entry {
    std::string name;
    bool isFolder = false;
    std::uint64_t size = 0;
};

/// Cleans up what people paste (quotes, "~", file://, a trailing slash). "HOST:PATH" becomes an
/// ssh:// location unless such a local file exists. It reads no file and no network.
std::string normaliseLocation(std::string_view pasted);
/// The same, for a location that is about to be opened. A path that exists as it was typed is left alone. A URL loses
/// its secrets, which are kept aside for requests, and a Hub revision is pinned, which asks the server.
std::string resolveLocation(std::string_view pasted);
/// Undoes the pinning in a location at or near the resolved one, so that opening it again finds the latest commit.
std::string unpinnedLocation(const std::string& location, std::string_view pasted);
bool isRemote(std::string_view location);

std::string joinLocation(std::string_view folder, std::string_view relative);
/// A URL's root is its own parent.
std::string parentOf(std::string_view location);
std::string baseName(std::string_view location);

/// Nothing if there is no such file or folder.
std::optional<Entry> statLocation(const std::string& location);
/// In natural order, dotfiles included. A web server gives no sizes, and may give no names.
std::vector<Entry> listFolder(const std::string& location);
/// However many are open, only a bounded number hold a descriptor.
ByteSourcePtr openBytes(const std::string& location);

} // namespace wscope
