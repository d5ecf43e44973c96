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
    std::string endpoint;        // empty for Amazon's own
    std::string addressingStyle; // "path", "virtual", or anything else for what suits the endpoint
    std::string certificates;
};

/// From the usual variables, and then the profile in the shared files. No instance metadata is ever asked for.
/// It reads them anew each time. It throws for a profile that is absent or cannot give its keys.
AwsSettings awsSettings();
/// Has a credential_process run again before its keys' time is up.
void forgetAwsKeys();

/// The header lines that sign a GET from S3, by Signature Version 4. The URL must be in canonical form already:
/// fully percent-encoded, with its query sorted.
std::vector<std::string> signedHeaders(const AwsSettings& settings, const std::string& url,
                                       std::chrono::system_clock::time_point now);

} // namespace wscope::remote
