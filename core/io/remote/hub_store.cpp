#include "core/base/json.h"
#include "core/base/text.h"
#include "core/io/input_errors.h"
#include "core/io/platform/local_file.h"
#include "core/io/remote/environment.h"
#include "core/io/remote/hub_address.h"
#include "core/io/remote/remote_file.h"
#include "core/io/remote/store.h"
#include "core/io/url.h"

#include <fmt/format.h>

namespace wscope::remote {
namespace {

/// By path.
using Tree = std::map<std::string, RemoteInfo>;

constexpr std::size_t mostPages = 2000;

std::string hubHome()
{
    return pathVariable({"HF_HOME"}, pathVariable({"XDG_CACHE_HOME"}, "~/.cache") + "/huggingface");
}

bool isSwitchedOn(std::initializer_list<const char*> variables)
{
    const std::string value = toLower(firstVariable(variables));
    return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::string token()
{
    if (isSwitchedOn({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) {
        return {};
    }
    std::string given = firstVariable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
    given = given.empty() ? settingsFile(pathVariable({"HF_TOKEN_PATH"}, hubHome() + "/token")) : given;
    std::erase_if(given, [](char c) { return c >= 0 && c <= ' '; });
    return given;
}

Request requestFor(const HubAddress& address, std::string url)
{
    Request request{.name = address.location(), .url = std::move(url)};
    // The next page of a listing is wherever the server says, which need not be the server.
    if (const std::string secret = token(); !secret.empty() && originOf(request.url) == originOf(hubEndpoint())) {
        request.authorize = [secret](const std::string&) { return std::vector{"Authorization: Bearer " + secret}; };
    }
    return request;
}

Error explain(const std::string& name, const Response& response)
{
    const std::string code = response.header("x-error-code");
    const std::string signIn =
        token().empty() ? "set HF_TOKEN or run 'hf auth login'" : "check that your token gives access to it";
    if (code == "GatedRepo") {
        return {ErrorKind::Io, name, "the model is gated", "accept its terms on its page, and " + signIn};
    }
    if (code == "RevisionNotFound") {
        return {ErrorKind::Missing, name, "the repository has no such revision", "check the branch, tag or commit"};
    }
    if (code == "RepoNotFound" || response.status == 401) {
        return {ErrorKind::Missing, name, "there is no such model, or it is private", "check the name, or " + signIn};
    }
    const Error general = refusal(name, response);
    const std::string message = printable(response.header("x-error-message").substr(0, 300));
    return message.empty()
               ? general
               : Error(general.kind(), name, fmt::format("{}: “{}”", general.cause(), message), general.remedy());
}

Response askApi(const HubAddress& address, const std::string& url)
{
    Response response = get(requestFor(address, url));
    if (!response.succeeded()) {
        throw explain(address.location(), response);
    }
    return response;
}

bool isBucket(const HubAddress& address)
{
    return address.kind == "buckets";
}

std::string apiUrl(const HubAddress& address, std::string_view route)
{
    return fmt::format("{}/api/{}/{}/{}/{}", hubEndpoint(), address.kind, percentEncoded(address.repository, "/"),
                       route, percentEncoded(address.revision.empty() ? "main" : address.revision));
}

bool isCommit(std::string_view revision)
{
    return revision.size() == 40 && revision.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Where huggingface_hub would have put the file or folder. Empty if it has never fetched that revision.
std::string cachedPath(const HubAddress& address)
{
    const std::string folder =
        fmt::format("{}/{}--{}", pathVariable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hubHome() + "/hub"),
                    address.kind, replaceAll(address.repository, "/", "--"));
    const std::string commit =
        isCommit(address.revision)
            ? address.revision
            : std::string(
                  trim(settingsFile(folder + "/refs/" + (address.revision.empty() ? "main" : address.revision))));
    const std::string path = joinLocation(folder + "/snapshots/" + commit, address.path);
    return isCommit(commit) && statLocal(path) ? path : "";
}

std::string nextPage(const Response& response)
{
    const std::string links = response.header("link");
    const std::size_t relation = links.find("rel=\"next\"");
    const std::size_t start = relation == std::string::npos ? relation : links.rfind('<', relation);
    return start == std::string::npos ? "" : links.substr(start + 1, links.find('>', start) - start - 1);
}

std::shared_ptr<const Tree> fetchTree(const HubAddress& root)
{
    auto tree = std::make_shared<Tree>();
    std::string url = isBucket(root) ? fmt::format("{}/api/buckets/{}/tree?recursive=true", hubEndpoint(),
                                                   percentEncoded(root.repository, "/"))
                                     : apiUrl(root, "tree") + "?recursive=true&expand=false";
    for (std::size_t page = 0; !url.empty(); ++page) {
        if (page == mostPages) {
            throw pastLimit(root.location(), "pages in a listing", mostPages);
        }
        const Response response = askApi(root, url);
        const Value entries = parseJson(response.body, root.location());
        for (const Value& entry : entries.items()) {
            const std::string& path = entry["path"].text();
            if (entry["type"].text() == "file" && !contains("/" + path + "/", "/../")) {
                (*tree)[path] = {entry["size"].unsignedInteger().value_or(0),
                                 entry[isBucket(root) ? "xetHash" : "oid"].text(), true, isBucket(root)};
            }
        }
        url = nextPage(response);
    }
    return tree;
}

/// A file from the hub cache, under its remote name and stamp, so that its neighbours are still found.
class CachedFile final : public ByteSource {
public:
    CachedFile(ByteSourcePtr remote, ByteSourcePtr local) : m_remote(std::move(remote)), m_local(std::move(local)) {}

    const std::string& name() const override { return m_remote->name(); }
    std::uint64_t size() const override { return m_local->size(); }
    std::string stamp() const override { return m_remote->stamp(); }
    void read(std::uint64_t offset, std::span<std::byte> out) const override { m_local->read(offset, out); }

private:
    ByteSourcePtr m_remote;
    ByteSourcePtr m_local;
};

class HubStore final : public Store {
public:
    /// Pins the revision. With no network, the hub cache stands in.
    std::string resolve(const std::string& location) override
    {
        const HubAddress address = addressOf(location);
        std::string resolved;
        const std::optional<Error> failure = failureOf([&] {
            if (isBucket(address)) {
                m_trees.clear();
            }
            const HubAddress commit = pinned(address);
            treeOf(commit);
            resolved = commit.location();
        });
        if (failure && (failure->kind() != ErrorKind::Io || cachedPath(address).empty())) {
            throw Error(*failure);
        }
        return failure ? cachedPath(address) : resolved;
    }

    std::optional<Entry> stat(const std::string& location) override
    {
        const HubAddress address = commitOf(location);
        const std::shared_ptr<const Tree> tree = treeOf(address);
        if (const auto file = tree->find(address.path); file != tree->end()) {
            return Entry{baseName(location), false, file->second.size};
        }
        const auto inside = tree->lower_bound(address.path + "/");
        const bool isFolder =
            address.path.empty() || (inside != tree->end() && inside->first.starts_with(address.path + "/"));
        return isFolder ? std::optional(Entry{baseName(location), true, 0}) : std::nullopt;
    }

    std::vector<Entry> list(const std::string& location) override
    {
        const HubAddress address = commitOf(location);
        const std::shared_ptr<const Tree> tree = treeOf(address);
        const std::string prefix = address.path.empty() ? "" : address.path + "/";
        std::vector<Entry> entries;
        for (auto file = tree->lower_bound(prefix); file != tree->end() && file->first.starts_with(prefix); ++file) {
            const std::size_t slash = file->first.find('/', prefix.size());
            const bool isFolder = slash != std::string::npos;
            std::string name = file->first.substr(0, slash).substr(prefix.size());
            if (entries.empty() || entries.back().name != name) {
                entries.push_back({std::move(name), isFolder, isFolder ? 0 : file->second.size});
            }
        }
        return entries;
    }

    ByteSourcePtr open(const std::string& location) override
    {
        const HubAddress address = commitOf(location);
        const std::shared_ptr<const Tree> tree = treeOf(address);
        const auto file = tree->find(address.path);
        if (file == tree->end()) {
            throw Error(ErrorKind::Missing, location, "the repository has no such file",
                        "check the name and the revision");
        }
        const std::string place = isBucket(address) ? percentEncoded(address.path)
                                                    : address.revision + "/" + percentEncoded(address.path, "/");
        const std::string url =
            fmt::format("{}/{}{}/resolve/{}", hubEndpoint(), address.kind == "models" ? "" : address.kind + "/",
                        percentEncoded(address.repository, "/"), place);
        ByteSourcePtr remote = remoteFile(requestFor(address, url), file->second, explain);
        const std::string cached = cachedPath(address);
        const bool isCached =
            !cached.empty() && remote->size() > 0 && statLocal(cached).value_or(Entry()).size == remote->size();
        return isCached ? std::make_shared<CachedFile>(remote, openLocal(cached)) : remote;
    }

private:
    static HubAddress addressOf(const std::string& location)
    {
        if (std::optional<HubAddress> address = parseHubAddress(location)) {
            return std::move(*address);
        }
        throw Error(ErrorKind::Invalid, location, "it names no repository", "write it as hf://org/model");
    }

    static HubAddress pinned(HubAddress address)
    {
        if (isSwitchedOn({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})) {
            throw Error(ErrorKind::Io, address.location(), "it is not in the hub cache, and HF_HUB_OFFLINE is set",
                        "unset that variable, or download the model first");
        }
        if (!isCommit(address.revision) && !isBucket(address)) {
            const std::string commit =
                parseJson(askApi(address, apiUrl(address, "revision")).body, address.location())["sha"].text();
            if (!isCommit(commit)) {
                throw Error(ErrorKind::Io, address.location(), "the server does not answer as a Hugging Face Hub does",
                            "check HF_ENDPOINT");
            }
            address.revision = commit;
        }
        return address;
    }

    static HubAddress commitOf(const std::string& location) { return pinned(addressOf(location)); }

    std::shared_ptr<const Tree> treeOf(HubAddress address)
    {
        address.path.clear();
        return m_trees.get(hubEndpoint() + address.location(), [&] { return fetchTree(address); });
    }

    Answers<std::shared_ptr<const Tree>> m_trees; // A commit never changes, so these are kept until a bucket is opened.
};

} // namespace

Store& hubStore()
{
    static HubStore store;
    return store;
}

} // namespace wscope::remote
