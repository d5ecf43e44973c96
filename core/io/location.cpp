#include "core/io/location.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/platform/local_file.h"
#include "core/io/remote/hub_address.h"
#include "core/io/remote/store.h"
#include "core/io/ssh/address.h"
#include "core/io/ssh/files.h"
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

remote::Store& storeOf(const std::string& location)
{
    const std::string scheme = toLower(location.substr(0, location.find("://")));
    if (scheme == "ssh") {
        return ssh::store();
    }
    if (scheme == "http" || scheme == "https") {
        return remote::webStore();
    }
    if (scheme == "hf" || scheme == "s3") {
        return scheme == "hf" ? remote::hubStore() : remote::s3Store();
    }
    throw Error(ErrorKind::Unsupported, printable(scheme) + "://", "addresses of this kind cannot be opened",
                "use ssh://, hf://, s3:// or https://, or copy the checkpoint here");
}

} // namespace

std::string normaliseLocation(std::string_view pasted)
{
    std::string location(unquoted(trim(pasted)));
    if (toLower(location).starts_with("file:/")) {
        location = fromFileUrl(std::string_view(location).substr(5));
    }
    if (const auto address = isRemote(location) ? remote::parseHubAddress(location) : std::nullopt) {
        return address->location();
    }
    if (const std::optional<std::string> address = ssh::fromShortForm(location); address && !statLocal(location)) {
        location = *address;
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
    if (isRemote(location)) {
        return storeOf(location).resolve(location);
    }
    if (statLocal(location)) {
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

std::string unpinnedLocation(const std::string& location, std::string_view pasted)
{
    std::optional<remote::HubAddress> address =
        location.starts_with("hf://") ? remote::parseHubAddress(location) : std::nullopt;
    const std::optional<remote::HubAddress> asked = remote::parseHubAddress(normaliseLocation(pasted));
    if (!address || !asked) {
        return location;
    }
    // A name with no organisation needs its revision, or the path would read as the rest of the name.
    address->revision = asked->revision.empty() && !contains(address->repository, "/") ? "main" : asked->revision;
    return address->location();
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
    if (isRemote(location) && (location[slash - 1] == '/' ||
                               (location.starts_with("hf://") &&
                                remote::parseHubAddress(location).value_or(remote::HubAddress()).path.empty()))) {
        return std::string(location);
    }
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
    return isRemote(location) ? storeOf(location).stat(location) : statLocal(location);
}

std::vector<Entry> listFolder(const std::string& location)
{
    std::vector<Entry> entries = isRemote(location) ? storeOf(location).list(location) : listLocal(location);
    std::ranges::sort(entries, naturalLess, &Entry::name);
    return entries;
}

ByteSourcePtr openBytes(const std::string& location)
{
    return isRemote(location) ? storeOf(location).open(location) : openLocal(location);
}

} // namespace wscope
