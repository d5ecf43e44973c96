#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wscope::ssh {

struct Host {
    std::string name; // with "user@" if one was given
    std::string port; // empty for the one in the user's config

    /// "ssh://user@name:port".
    std::string origin() const;
    /// The location of a path there, which starts with "/" or "~".
    std::string locationOf(std::string_view path) const;
    /// The path of a location on this host; nothing for any other location.
    std::optional<std::string> pathOf(std::string_view location) const;

    bool operator==(const Host&) const = default;
};

struct Address {
    Host host;
    std::string path; // as it is spelled there; nothing is percent-decoded
};

bool isAddress(std::string_view location);
/// Throws ErrorKind::Invalid for a host that ssh or a shell could take for anything else.
Address parseAddress(std::string_view location);
/// The ssh:// location for scp's "HOST:PATH". Nothing for other text.
std::optional<std::string> fromShortForm(std::string_view text);

} // namespace wscope::ssh
