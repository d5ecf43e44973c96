#include "core/io/remote/http.h"

#include "core/base/job.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <algorithm>
#include <condition_variable>
#include <fmt/format.h>

namespace wscope::remote {
namespace {

constexpr int mostAttempts = 6;
constexpr int mostAttemptsToConnect = 3;
constexpr int mostRedirects = 10;
constexpr std::uint64_t mostListingBytes = 32 << 20;
constexpr std::uint64_t mostErrorBytes = 16 << 10;

void pause(std::chrono::milliseconds duration)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, Job::current().stop, duration, [] { return false; });
    Job::current().throwIfStopped();
}

bool isBusy(long status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

std::vector<std::string> headersFor(const Request& request, const std::string& url, bool authorized)
{
    std::vector<std::string> headers =
        authorized && request.authorize ? request.authorize(url) : std::vector<std::string>();
    if (request.range) {
        headers.push_back(
            fmt::format("Range: bytes={}-{}", request.range->offset, request.range->offset + request.range->size - 1));
    }
    return headers;
}

Exchange exchangeWithRetries(const Request& request, const std::string& url, bool authorized)
{
    const std::uint64_t mostBytes = request.range ? std::max(request.range->size, mostErrorBytes) : mostListingBytes;
    for (int attempt = 1;; ++attempt) {
        Exchange result = exchange(url, headersFor(request, url, authorized), mostBytes);
        const bool again = result.failure.empty() ? isBusy(result.response.status) : result.isWorthRetrying;
        if (!again || attempt >= (result.neverConnected ? mostAttemptsToConnect : mostAttempts)) {
            return result;
        }
        const std::int64_t asked = parseInteger(result.response.header("retry-after")).value_or(0);
        pause(std::max(std::chrono::milliseconds(125 << attempt),
                       std::chrono::milliseconds(1000 * std::clamp<std::int64_t>(asked, 0, 60))));
    }
}

} // namespace

std::string Response::header(const std::string& name) const
{
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

Response get(const Request& request)
{
    std::string url = request.url;
    bool authorized = true;
    for (int redirects = 0; redirects <= mostRedirects; ++redirects) {
        const std::string origin = originOf(url);
        if (!origin.starts_with("https://") &&
            !(origin.starts_with("http://") && originOf(request.url).starts_with("http://"))) {
            throw Error(ErrorKind::Io, request.name, "it leads to an address that is not HTTPS",
                        "check the address, and any endpoint that is set in the environment");
        }
        authorized = authorized && origin == originOf(request.url);
        Exchange result = exchangeWithRetries(request, url, authorized);
        if (!result.failure.empty()) {
            throw Error(ErrorKind::Io, request.name, fmt::format("the connection failed ({})", result.failure),
                        "check the address, the network and any proxy, and try again");
        }
        if (result.redirect.empty()) {
            return std::move(result.response);
        }
        url = std::move(result.redirect);
    }
    throw Error(ErrorKind::Io, request.name, "the server redirects in a circle", "check the address");
}

Error refusal(const std::string& name, const Response& response)
{
    const auto cause = [&](std::string_view what) { return fmt::format("{} (HTTP {})", what, response.status); };
    if (response.status == 404 || response.status == 410) {
        return {ErrorKind::Missing, name, cause("the server has no such file"), "check the address"};
    }
    if (response.status == 401 || response.status == 403) {
        return {ErrorKind::Io, name, cause("the server denies access"),
                "check your credentials, or whether the link has expired"};
    }
    if (isBusy(response.status)) {
        return {ErrorKind::Io, name, cause("the server stayed busy or broken through several tries"),
                "try again later"};
    }
    return {ErrorKind::Io, name, cause("the server refused the request"), "check the address"};
}

} // namespace wscope::remote
