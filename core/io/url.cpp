#include "core/io/url.h"

#include "core/base/text.h"

#include <curl/curl.h>

#include <memory>

namespace wscope {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string partOf(CURLU* url, CURLUPart part)
{
    char* text = nullptr;
    curl_url_get(url, part, &text, 0);
    const CurlText owned(text, curl_free);
    return text != nullptr ? text : "";
}

} // namespace

std::string percentDecoded(std::string_view text)
{
    int size = 0;
    const CurlText decoded(curl_easy_unescape(nullptr, std::string(text).c_str(), static_cast<int>(text.size()), &size),
                           curl_free);
    if (!decoded) {
        throw std::bad_alloc();
    }
    return {decoded.get(), static_cast<std::size_t>(size)};
}

std::string percentEncoded(std::string_view text, std::string_view keep)
{
    const CurlText escaped(curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())),
                           curl_free);
    if (!escaped) {
        throw std::bad_alloc();
    }
    std::string encoded = escaped.get();
    for (const char kept : keep) {
        const std::string character(1, kept);
        encoded = replaceAll(encoded, percentEncoded(character), character);
    }
    return encoded;
}

std::optional<Url> parseUrl(const std::string& text)
{
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle(curl_url(), curl_url_cleanup);
    CURLU* url = handle.get();
    if (curl_url_set(url, CURLUPART_URL, text.c_str(),
                     CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS | CURLU_ALLOW_SPACE) != CURLUE_OK) {
        return std::nullopt;
    }
    const std::string user = partOf(url, CURLUPART_USER);
    const std::string password = partOf(url, CURLUPART_PASSWORD);
    const std::string port = partOf(url, CURLUPART_PORT);
    return Url{.scheme = partOf(url, CURLUPART_SCHEME),
               .login = user.empty() && password.empty() ? "" : user + ":" + password,
               .host = toLower(partOf(url, CURLUPART_HOST)) + (port.empty() ? "" : ":" + port),
               .path = partOf(url, CURLUPART_PATH),
               .query = partOf(url, CURLUPART_QUERY)};
}

std::string originOf(const std::string& url)
{
    const std::optional<Url> parsed = parseUrl(url);
    return parsed ? parsed->origin() : "";
}

} // namespace wscope
