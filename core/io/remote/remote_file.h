#pragma once

#include "core/io/byte_source.h"
#include "core/io/remote/http.h"

namespace wscope::remote {

/// What is known of a file on a server before it is read.
struct RemoteInfo {
    std::uint64_t size = 0;
    std::string version;        // an ETag or a date, or for a pinned file a digest
    bool isPinned = false;      // its address always gives the same bytes, whatever a mirror calls them
    bool mayBeReplaced = false; // a pinned file of a bucket: each link is to one version, whose Xet hash is `version`
};

using Explainer = std::function<Error(const std::string& name, const Response& response)>;

/// Reads by range requests, and throws ErrorKind::Changed if an answer is of another version.
ByteSourcePtr remoteFile(Request request, RemoteInfo info, Explainer explain = refusal);

/// Asks for the first byte, which unlike HEAD works with a signed link too.
Response probe(const Request& request);
/// Nothing unless the answer to a probe shows a file.
std::optional<RemoteInfo> infoIn(const Response& response);

} // namespace wscope::remote
