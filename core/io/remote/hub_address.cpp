#include "core/io/remote/hub_address.h"

#include "core/base/text.h"
#include "core/io/remote/environment.h"
#include "core/io/url.h"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wscope::remote {
namespace {

using Parts = std::span<const std::string_view>;

/// Moves `parts` past the kind of repository, if it is spelled out.
std::string takeKind(Parts& parts)
{
    const bool isNamed = parts.size() > 1 && (parts[0] == "models" || parts[0] == "datasets" || parts[0] == "spaces" ||
                                              parts[0] == "buckets");
    std::string kind(isNamed ? parts[0] : "models");
    parts = parts.subspan(isNamed ? 1 : 0);
    return kind;
}

/// A pull request's revision has slashes of its own: "refs/pr/3".
std::string takeRevision(std::string_view first, Parts& rest)
{
    if (first != "refs" || rest.size() < 2) {
        return percentDecoded(first);
    }
    std::string revision = fmt::format("refs/{}/{}", rest[0], rest[1]);
    rest = rest.subspan(2);
    return revision;
}

bool isRoute(std::string_view part)
{
    return part == "blob" || part == "resolve" || part == "tree" || part == "raw" || part == "commit";
}

HubAddress fromLocation(Parts parts)
{
    HubAddress address{.kind = takeKind(parts)};
    const std::size_t length = contains(parts[0], "@") ? 1 : std::min<std::size_t>(parts.size(), 2);
    const std::string front = fmt::format("{}", fmt::join(parts.first(length), "/"));
    const std::size_t at = front.find('@');
    parts = parts.subspan(length);
    address.repository = front.substr(0, at);
    address.revision = at == std::string::npos ? "" : takeRevision(std::string_view(front).substr(at + 1), parts);
    address.path = fmt::format("{}", fmt::join(parts, "/"));
    return address;
}

HubAddress fromLink(Parts parts)
{
    HubAddress address{.kind = takeKind(parts)};
    const std::size_t length =
        parts.size() > 2 && isRoute(parts[1]) && !isRoute(parts[2]) ? 1 : std::min<std::size_t>(parts.size(), 2);
    address.repository = fmt::format("{}", fmt::join(parts.first(length), "/"));
    if (parts.size() >= length + 2 && isRoute(parts[length])) {
        Parts rest = parts.subspan(length + 2);
        if (address.kind == "buckets") {
            rest = parts.subspan(length + 1);
        } else {
            address.revision = takeRevision(parts[length + 1], rest);
        }
        address.path = percentDecoded(fmt::format("{}", fmt::join(rest, "/")));
    }
    return address;
}

std::vector<std::string_view> partsOf(std::string_view path)
{
    std::vector<std::string_view> parts = split(path, '/');
    std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
    return parts;
}

} // namespace

std::string HubAddress::location() const
{
    return fmt::format("hf://{}{}{}{}{}{}", kind == "models" ? "" : kind + "/", repository, revision.empty() ? "" : "@",
                       percentEncoded(revision), path.empty() ? "" : "/", path);
}

std::optional<HubAddress> parseHubAddress(std::string_view text)
{
    const std::string lower = toLower(text);
    if (lower.starts_with("hf://")) {
        const std::vector<std::string_view> parts = partsOf(text.substr(5));
        return parts.empty() ? std::nullopt : std::optional(fromLocation(parts));
    }
    for (const std::string& site :
         {toLower(hubEndpoint()), std::string("https://huggingface.co"), std::string("https://www.huggingface.co"),
          std::string("https://hf.co"), std::string("http://huggingface.co")}) {
        if (lower.starts_with(site + "/")) {
            const std::vector<std::string_view> parts =
                partsOf(text.substr(0, text.find_first_of("?#")).substr(site.size()));
            return parts.empty() ? std::nullopt : std::optional(fromLink(parts));
        }
    }
    return std::nullopt;
}

std::string hubEndpoint()
{
    std::string endpoint = firstVariable({"HF_ENDPOINT"}, "https://huggingface.co");
    endpoint.erase(endpoint.find_last_not_of('/') + 1);
    return endpoint;
}

} // namespace wscope::remote
