#pragma once

#include "core/base/error.h"

#include "core/io/url.h"
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace wscope::remote {

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

/// Gives the header lines that prove who we are, for one URL.
using Authorizer = std::function<std::vector<std::string>(const std::string& url)>;

struct Response;

struct Request {
    std::string name; // for messages, since the URL may hold a secret
    std::string url;
    Authorizer authorize; // used only until a redirect leaves the URL's scheme, host and port
    std::optional<ByteRange> range;
    std::string certificates; // a file of them, if the service has its own setting
    /// Whether a refusal may pass once `authorize` is asked again, as that of expired keys does.
    std::function<bool(const Response&)> hasStaleKeys;
    /// A job may have hours of work behind it, so it rides out an outage that would end an opening.
    bool isPatient = false;
};

struct Response {
    long status = 0;
    std::string url;                            // after redirects
    std::map<std::string, std::string> headers; // by lower-case name
    std::string body;
    bool isCut = false; // the body was longer than the request allowed, and the rest was not fetched

    bool succeeded() const { return status >= 200 && status < 300; }
    std::string header(const std::string& name) const;
};

/// A GET that follows redirects, and retries with back-off after 429, 5xx and broken connections. It returns any
/// other status for the caller to explain, and stops when the current job does.
Response get(const Request& request);

/// Asks with no Range, since the Hub would bind its signed link to that, and stops at the first redirect that is not
/// to another /resolve/. The response's `url` is where to read; a redirect counts as a success.
Response resolveLink(const Request& request);

/// Turns an HTTP status that is not a success into an error with a remedy.
Error refusal(const std::string& name, const Response& response);

/// One exchange with a server, with no redirect and no retry.
struct Exchange {
    Response response;
    std::string redirect;
    std::string failure; // of the connection; empty if there was an answer
    bool isWorthRetrying = false;
    bool neverConnected = false;
};

Exchange exchange(const std::string& url, const std::vector<std::string>& headers, std::uint64_t mostBytes,
                  const std::string& certificates);

} // namespace wscope::remote
