#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wscope {

/// Leaves a "%" that starts no escape as it is.
std::string percentDecoded(std::string_view text);
/// Escapes everything but letters, digits, "-._~" and the characters in `keep`.
std::string percentEncoded(std::string_view text, std::string_view keep = {});

/// The parts of a URL, still percent-encoded.
struct Url {
    std::string scheme;
    std::string login; // "user:password", or empty
    std::string host;  // in lower case, with the port if one was given
    std::string path;
    std::string query;

    std::string origin() const { return scheme + "://" + host; }
};

/// Returns nothing for text that is not a URL.
std::optional<Url> parseUrl(const std::string& text);
/// Such as "https://example.com:8443". It is empty for text that is not a URL.
std::string originOf(const std::string& url);

} // namespace wscope
