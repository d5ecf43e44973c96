#include "core/io/remote/aws.h"

#include "core/base/digest.h"
#include "core/base/text.h"
#include "core/io/remote/http.h"

#include "core/io/url.h"
#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <openssl/hmac.h>

namespace wscope::remote {
namespace {

using Section = std::map<std::string, std::string>;

std::string sha256Hex(std::string_view text)
{
    return Sha256().add(std::as_bytes(std::span(text))).finish();
}

std::vector<unsigned char> hmac(std::span<const unsigned char> key, std::string_view text)
{
    std::vector<unsigned char> digest(32);
    HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
         text.size(), digest.data(), nullptr);
    return digest;
}

} // namespace

std::vector<std::string> signedHeaders(const AwsSettings& settings, const std::string& url,
                                       std::chrono::system_clock::time_point now)
{
    const Url address = parseUrl(url).value_or(Url());
    const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)));
    Section headers{{"host", address.host}, {"x-amz-content-sha256", sha256Hex("")}, {"x-amz-date", time}};
    if (!settings.sessionToken.empty()) {
        headers["x-amz-security-token"] = settings.sessionToken;
    }
    std::vector<std::string> lines;
    std::string canonical;
    std::string names;
    for (const auto& [name, value] : headers) {
        lines.push_back(fmt::format("{}: {}", name, value));
        canonical += fmt::format("{}:{}\n", name, value);
        names += (names.empty() ? "" : ";") + name;
    }
    const std::string request =
        fmt::format("GET\n{}\n{}\n{}\n{}\n{}", address.path, address.query, canonical, names, sha256Hex(""));
    const std::string scope = fmt::format("{}/{}/s3/aws4_request", time.substr(0, 8), settings.region);
    const std::string secret = "AWS4" + settings.secretKey;
    std::vector<unsigned char> key(secret.begin(), secret.end());
    for (const std::string_view part : split(scope, '/')) {
        key = hmac(key, part);
    }
    const auto signature = hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256Hex(request)));
    lines.push_back(fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={:02x}",
                                settings.accessKey, scope, names, fmt::join(signature, "")));
    return lines;
}

} // namespace wscope::remote
