#include "core/io/remote/http.h"

#include "core/base/job.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/waiting.h"

#include <algorithm>
#include <condition_variable>
#include <fmt/format.h>
#include <re2/re2.h>
#include <set>

namespace wscope::remote {
namespace {

constexpr int mostAttempts = 6;
constexpr int mostAttemptsToConnect = 3;
constexpr std::chrono::seconds patience(300);
constexpr std::chrono::milliseconds longestPause(8000);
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

/// Notes a server that has answered, and tells whether it ever has. One that never has is likely mistyped or offline.
bool hasAnswered(const std::string& url, bool answersNow)
{
    static std::mutex mutex;
    static auto* origins = new std::set<std::string>; // Fetching threads may outlive other statics.
    const std::scoped_lock lock(mutex);
    if (answersNow) {
        origins->insert(originOf(url));
    }
    return origins->contains(originOf(url));
}

/// The Hub names its wait in RateLimit, as in "resolvers";r=0;t=55.
std::chrono::seconds waitAskedBy(const Response& response)
{
    static const re2::RE2 spent(R"(;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d{1,9}))");
    static const re2::RE2 any(R"(;\s*t\s*=\s*(\d{1,9}))");
    std::int64_t seconds = parseInteger(response.header("retry-after")).value_or(0);
    if (const std::string limit = response.header("ratelimit");
        response.status == 429 && !re2::RE2::PartialMatch(limit, spent, &seconds)) {
        re2::RE2::PartialMatch(limit, any, &seconds);
    }
    return std::chrono::seconds(std::clamp<std::int64_t>(seconds, 0, patience.count()));
}

std::string waitingFor(const std::string& url, const Exchange& result)
{
    const std::string host = parseUrl(url).value_or(Url()).host;
    if (!result.failure.empty()) {
        return fmt::format("waiting for {}, which does not answer", host);
    }
    return result.response.status == 429
               ? fmt::format("waiting for {}, which limits requests", host)
               : fmt::format("waiting for {}, which answers HTTP {}", host, result.response.status);
}

Exchange exchangeWithRetries(const Request& request, const std::string& url, bool authorized, std::uint64_t mostBytes)
{
    using Clock = std::chrono::steady_clock;
    std::optional<WaitNotice> notice;
    std::optional<Clock::time_point> deadline;
    for (int attempt = 1;; ++attempt) {
        Exchange result = exchange(url, headersFor(request, url, authorized), mostBytes, request.certificates);
        const bool isKnown = hasAnswered(url, result.failure.empty());
        const bool isDown = result.failure.empty() ? isBusy(result.response.status) : result.isWorthRetrying;
        const bool isStale =
            !isDown && !result.response.succeeded() && request.hasStaleKeys && request.hasStaleKeys(result.response);
        deadline = deadline.value_or(Clock::now() + patience);
        const bool isHurried = !request.isPatient && (isStale || (result.neverConnected && !isKnown));
        const bool hasTriesLeft = attempt < (isHurried ? mostAttemptsToConnect : mostAttempts);
        if (!isStale && !isDown) {
            return result;
        }
        if (!hasTriesLeft && !(isDown && request.isPatient && Clock::now() < *deadline)) {
            return result;
        }
        const auto backOff = std::min(std::chrono::milliseconds(125 << std::min(attempt, 10)), longestPause);
        const auto wait = std::max<std::chrono::milliseconds>(backOff, waitAskedBy(result.response));
        if (!notice && wait >= std::chrono::seconds(1)) {
            notice.emplace(waitingFor(url, result));
        }
        pause(wait);
    }
}

void requireSafeScheme(const Request& request, const std::string& url)
{
    const std::string origin = originOf(url);
    if (!origin.starts_with("https://") &&
        !(origin.starts_with("http://") && originOf(request.url).starts_with("http://"))) {
        throw Error(ErrorKind::Io, request.name, "it leads to an address that is not HTTPS",
                    "check the address, and any endpoint that is set in the environment");
    }
}

Response follow(const Request& request, std::uint64_t mostBytes, bool stopsAtLink)
{
    std::string url = request.url;
    bool authorized = true;
    for (int redirects = 0; redirects <= mostRedirects; ++redirects) {
        requireSafeScheme(request, url);
        authorized = authorized && originOf(url) == originOf(request.url);
        Exchange result = exchangeWithRetries(request, url, authorized, mostBytes);
        if (!result.failure.empty()) {
            throw Error(ErrorKind::Io, request.name, fmt::format("the connection failed ({})", result.failure),
                        "check the address, the network and any proxy, and try again");
        }
        if (result.redirect.empty()) {
            return std::move(result.response);
        }
        url = std::move(result.redirect);
        if (stopsAtLink && !contains(parseUrl(url).value_or(Url()).path, "/resolve/")) {
            requireSafeScheme(request, url);
            return {.status = 200, .url = url, .headers = std::move(result.response.headers)};
        }
    }
    throw Error(ErrorKind::Io, request.name, "the server redirects in a circle", "check the address");
}

} // namespace

std::string Response::header(const std::string& name) const
{
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

Response get(const Request& request)
{
    return follow(request, request.range ? std::max(request.range->size, mostErrorBytes) : mostListingBytes, false);
}

Response resolveLink(const Request& request)
{
    return follow(request, mostErrorBytes, true);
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
