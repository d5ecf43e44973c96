#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace wscope::remote {

struct AwsSettings {
    std::string accessKey; // empty for anonymous access
    std::string secretKey;
    std::string sessionToken;
    std::string region;
    std::string endpoint; // empty for Amazon's own
};

/// From the usual variables, and then the profile in the shared files. No instance metadata is ever asked for.
AwsSettings awsSettings();

/// The header lines that sign a GET from S3, by Signature Version 4. The URL must be in canonical form already:
/// fully percent-encoded, with its query sorted.
std::vector<std::string> signedHeaders(const AwsSettings& settings, const std::string& url,
                                       std::chrono::system_clock::time_point now);

} // namespace wscope::remote
