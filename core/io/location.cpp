#include "core/io/location.h"

#include "core/base/text.h"
#include "core/io/local_file.h"
#include "core/io/url.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

namespace wscope {
namespace {

std::string_view unquoted(std::string_view text)
{
    constexpr auto quotes = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"\"", "\""}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"<", ">"}});
    for (const auto& [open, close] : quotes) {
        if (text.size() >= open.size() + close.size() && text.starts_with(open) && text.ends_with(close)) {
            return trim(text.substr(open.size(), text.size() - open.size() - close.size()));
        }
    }
    return text;
}

std::string fromFileUrl(std::string_view rest)
{
    for (const std::string_view host : {"//localhost", "//"}) {
        if (rest.starts_with(host)) {
            return percentDecoded(rest.substr(host.size()));
        }
    }
    return percentDecoded(rest);
}

} // namespace

std::string normaliseLocation(std::string_view pasted)
{
    std::string location(unquoted(trim(pasted)));
    if (toLower(location).starts_with("file:/")) {
        location = fromFileUrl(std::string_view(location).substr(5));
    }
    const char* home = std::getenv("HOME");
    if (home != nullptr && (location == "~" || location.starts_with("~/"))) {
        location.replace(0, 1, home);
    }
    while (location.size() > 1 && location.ends_with('/') && !location.ends_with("://")) {
        location.pop_back();
    }
    return location;
}

std::string resolveLocation(std::string_view pasted)
{
    std::string location = normaliseLocation(pasted);
    if (isRemote(location) || statLocal(location)) {
        return location;
    }
    // A name may really end in a space or a quote, and a terminal puts a backslash before each space.
    for (const std::string& other : {std::string(pasted), replaceAll(location, "\\ ", " ")}) {
        if (statLocal(other)) {
            return other;
        }
    }
    return location;
}

bool isRemote(std::string_view location)
{
    const std::size_t end = location.find("://");
    return end != std::string_view::npos && end > 0 && location.find('/') > end &&
           toLower(location.substr(0, end)) != "file";
}

std::string joinLocation(std::string_view folder, std::string_view relative)
{
    if (folder.empty() || folder == "." || relative.empty()) {
        return std::string(relative.empty() ? folder : relative);
    }
    return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(relative);
}

std::string parentOf(std::string_view location)
{
    const std::size_t slash = location.rfind('/');
    const std::string_view last = location.substr(slash + 1);
    if (last == "." || last == "..") {
        return joinLocation(location, "..");
    }
    if (slash == std::string_view::npos) {
        return ".";
    }
    return std::string(location.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string baseName(std::string_view location)
{
    return std::string(location.substr(location.rfind('/') + 1));
}

std::optional<Entry> statLocation(const std::string& location)
{
    return statLocal(location);
}

std::vector<Entry> listFolder(const std::string& location)
{
    std::vector<Entry> entries = listLocal(location);
    std::ranges::sort(entries, naturalLess, &Entry::name);
    return entries;
}

ByteSourcePtr openBytes(const std::string& location)
{
    return openLocal(location);
}

} // namespace wscope
