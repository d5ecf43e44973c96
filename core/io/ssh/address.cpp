#include "core/io/ssh/address.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <re2/re2.h>

namespace wscope::ssh {
namespace {

constexpr std::string_view scheme = "ssh://";

} // namespace

std::string Host::origin() const
{
    return std::string(scheme) + name + (port.empty() ? "" : ":" + port);
}

std::string Host::locationOf(std::string_view path) const
{
    return origin() + (path.starts_with('/') ? "" : "/") + std::string(path);
}

std::optional<std::string> Host::pathOf(std::string_view location) const
{
    if (!isAddress(location)) {
        return std::nullopt;
    }
    Address address = parseAddress(location);
    return address.host == *this ? std::optional(std::move(address.path)) : std::nullopt;
}

bool isAddress(std::string_view location)
{
    return toLower(location.substr(0, scheme.size())) == scheme;
}

Address parseAddress(std::string_view location)
{
    static const re2::RE2 authority(R"(((?:\w[\w.@+-]*@)?(?:\w[\w.+-]*|\[[[:xdigit:]:.]+\]))(?::(\d{1,5}))?)");
    const std::string_view rest = location.substr(scheme.size());
    const std::size_t slash = std::min(rest.find('/'), rest.size());
    Address address{.path = std::string(rest.substr(slash))};
    // The text is not repeated, since it may hold a password.
    if (!re2::RE2::FullMatch(std::string(rest.substr(0, slash)), authority, &address.host.name, &address.host.port)) {
        throw Error(ErrorKind::Invalid, std::string(scheme), "this is no usable name of a host",
                    "write ssh://[USER@]HOST[:PORT]/PATH, with no password");
    }
    if (address.path.empty()) {
        address.path = "/";
    } else if (address.path == "/~" || address.path.starts_with("/~/")) {
        address.path.erase(0, 1);
    }
    return address;
}

std::optional<std::string> fromShortForm(std::string_view text)
{
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos || text.substr(colon).starts_with("://") ||
        text.substr(colon).starts_with(":\\")) {
        return std::nullopt;
    }
    static const re2::RE2 name(R"(\w[\w.@+-]*)");
    const Host host{std::string(text.substr(0, colon))};
    if (!re2::RE2::FullMatch(host.name, name)) {
        return std::nullopt;
    }
    const std::string path(text.substr(colon + 1));
    return host.locationOf(path.starts_with('/') || path.starts_with('~') ? path : "~/" + path);
}

} // namespace wscope::ssh
