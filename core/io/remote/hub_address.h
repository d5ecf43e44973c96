#pragma once

#include <optional>
#include <string>

namespace wscope::remote {

/// A place in a repository on the Hugging Face Hub.
struct HubAddress {
    std::string kind; // "models", "datasets", "spaces", or "buckets", which have no revisions
    std::string repository;
    std::string revision; // empty for the main branch
    std::string path;

    /// "hf://org/model@revision/path".
    std::string location() const;
};

/// Takes an hf:// location, or a link to a page or a file on the Hub's site or on HF_ENDPOINT.
std::optional<HubAddress> parseHubAddress(std::string_view text);

std::string hubEndpoint();

} // namespace wscope::remote
