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

struct Request {
    std::string name; // for messages, since the URL may hold a secret
    std::string url;
    Authorizer authorize; // used only until a redirect leaves the URL's scheme, host and port
    std::optional<ByteRange> range;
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

Exchange exchange(const std::string& url, const std::vector<std::string>& headers, std::uint64_t mostBytes);

} // namespace wscope::remote
