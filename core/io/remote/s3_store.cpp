#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/input_errors.h"
#include "core/io/remote/aws.h"
#include "core/io/remote/remote_file.h"
#include "core/io/remote/store.h"
#include "core/io/url.h"

#include <fmt/format.h>
#include <pugixml.hpp>

namespace wscope::remote {
namespace {

constexpr std::size_t mostPages = 2000;

struct Listing {
    std::map<std::string, std::optional<RemoteInfo>> entries; // by name; a folder has no info
    std::optional<Error> refusal;
};

using ListingPtr = std::shared_ptr<const Listing>;

/// The document has no root element if the text is not XML.
pugi::xml_document parsedXml(const std::string& text)
{
    pugi::xml_document document;
    if (!document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata_single)) {
        document.reset();
    }
    return document;
}

std::string bucketUrl(const AwsSettings& settings, const std::string& bucket)
{
    const std::string amazon =
        fmt::format("https://s3.{}.amazonaws.com{}", settings.region, settings.region.starts_with("cn-") ? ".cn" : "");
    std::string url = settings.endpoint.empty() ? amazon : settings.endpoint;
    // A dot in a bucket's name would not match Amazon's certificate.
    const bool isUsuallyInHost =
        settings.endpoint.empty() && !contains(bucket, ".") && settings.addressingStyle != "path";
    if (const std::size_t scheme = url.find("://");
        scheme != std::string::npos && (isUsuallyInHost || settings.addressingStyle == "virtual")) {
        return url.insert(scheme + 3, bucket + ".");
    }
    return url + "/" + bucket;
}

bool hasStaleKeys(const Response& response)
{
    const std::string code = parsedXml(response.body).document_element().child_value("Code");
    const bool isStale = code == "ExpiredToken" || code == "TokenRefreshRequired" || code == "InvalidToken" ||
                         code == "InvalidAccessKeyId";
    if (isStale) {
        forgetAwsKeys();
    }
    return isStale;
}

/// Only the code is quoted, because the rest of an error can repeat the key that signed the request.
Error explain(const std::string& name, const Response& response)
{
    const std::string code = parsedXml(response.body).document_element().child_value("Code");
    if (code == "NoSuchBucket") {
        return {ErrorKind::Missing, name, "there is no such bucket", "check its name, and AWS_ENDPOINT_URL"};
    }
    if (response.status == 400 || response.status == 401 || response.status == 403) {
        return {ErrorKind::Io, name,
                fmt::format("S3 denies access ({})",
                            code.empty() ? std::to_string(response.status) : printable(code.substr(0, 60))),
                "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, and AWS_REGION"};
    }
    return refusal(name, response);
}

struct Address {
    explicit Address(std::string_view location)
    {
        const std::string_view rest = location.substr(location.find("://") + 3);
        bucket = rest.substr(0, rest.find('/'));
        key = rest.substr(std::min(bucket.size() + 1, rest.size()));
    }

    std::string bucket;
    std::string key;
};

class S3Store final : public Store {
public:
    std::string resolve(const std::string& location) override
    {
        m_listings.clear();
        m_probes.clear();
        return location;
    }

    std::optional<Entry> stat(const std::string& location) override
    {
        const std::string name = baseName(location);
        if (const ListingPtr parent = knownParent(location)) {
            const auto found = parent->entries.find(name);
            if (found == parent->entries.end()) {
                return std::nullopt;
            }
            return Entry{name, !found->second, found->second ? found->second->size : 0};
        }
        if (const std::optional<RemoteInfo> info =
                Address(location).key.empty() ? std::nullopt : infoIn(probed(location));
            info && info->size > 0) {
            return Entry{name, false, info->size};
        }
        // Some servers present a folder as an empty object.
        if (!listingOf(location)->entries.empty()) {
            return Entry{name, true, 0};
        }
        return !Address(location).key.empty() && infoIn(probed(location)) ? std::optional(Entry{name, false, 0})
                                                                          : std::nullopt;
    }

    std::vector<Entry> list(const std::string& location) override
    {
        const ListingPtr listing = listingOf(location);
        std::vector<Entry> entries;
        for (const auto& [name, info] : listing->entries) {
            entries.push_back({name, !info, info ? info->size : 0});
        }
        return entries;
    }

    ByteSourcePtr open(const std::string& location) override
    {
        const Address address(location);
        if (address.key.empty()) {
            throw listingOf(location)->refusal.value_or(
                Error(ErrorKind::Missing, location, "the bucket is empty", "check its name"));
        }
        std::optional<RemoteInfo> info;
        if (const ListingPtr parent = knownParent(location); parent && parent->entries.contains(baseName(location))) {
            info = parent->entries.at(baseName(location));
        }
        info = info ? info : infoIn(probed(location));
        if (!info) {
            throw explain(location, probed(location));
        }
        return remoteFile(requestFor(location, percentEncoded(address.key, "/")), *info, explain);
    }

private:
    Request requestFor(const std::string& location, const std::string& target) const
    {
        const std::string bucket = percentEncoded(Address(location).bucket);
        AwsSettings settings = awsSettings();
        settings.region = m_regions.find(Address(location).bucket).value_or(settings.region);
        Request request{.name = location, .url = fmt::format("{}/{}", bucketUrl(settings, bucket), target)};
        request.certificates = settings.certificates;
        if (!settings.accessKey.empty()) {
            // Keys may be renewed while a long job runs, so each request reads them again.
            request.authorize = [region = settings.region](const std::string& url) {
                AwsSettings now = awsSettings();
                now.region = region;
                return signedHeaders(now, url, std::chrono::system_clock::now());
            };
            request.hasStaleKeys = hasStaleKeys;
        }
        return request;
    }

    /// A bucket in another region says which, and is asked again there.
    Response ask(const std::string& location, const std::string& target, Response (*send)(const Request&))
    {
        Response response = send(requestFor(location, target));
        const std::string region = response.header("x-amz-bucket-region");
        if ((response.status == 301 || response.status == 400) && !region.empty() && region == percentEncoded(region)) {
            m_regions.set(Address(location).bucket, region);
            response = send(requestFor(location, target));
        }
        if (response.status == 429 || response.status >= 500) {
            throw explain(location, response);
        }
        return response;
    }

    Response probed(const std::string& location)
    {
        return m_probes.get(location, [&] { return ask(location, percentEncoded(Address(location).key, "/"), probe); });
    }

    ListingPtr knownParent(const std::string& location) const
    {
        const ListingPtr parent =
            Address(location).key.empty() ? nullptr : m_listings.find(parentOf(location)).value_or(nullptr);
        return parent && !parent->refusal ? parent : nullptr;
    }

    /// Someone who may read objects but not list them gets an empty listing.
    ListingPtr listingOf(const std::string& location)
    {
        return m_listings.get(location, [&] {
            const std::string prefix = Address(location).key.empty() ? "" : Address(location).key + "/";
            auto listing = std::make_shared<Listing>();
            std::string resume;
            for (std::size_t page = 0; page == 0 || !resume.empty(); ++page) {
                if (page == mostPages) {
                    throw pastLimit(location, "pages in a listing", mostPages);
                }
                const std::string query = fmt::format(
                    "?{}delimiter=%2F&list-type=2&prefix={}",
                    page == 0 ? "" : "continuation-token=" + percentEncoded(resume) + "&", percentEncoded(prefix));
                const Response response = ask(location, query, get);
                if (!response.succeeded()) {
                    return std::make_shared<Listing>(Listing{{}, explain(location, response)});
                }
                const pugi::xml_document document = parsedXml(response.body);
                const pugi::xml_node result = document.document_element();
                if (result.empty()) {
                    throw Error(ErrorKind::Io, location, "the server's listing is not XML",
                                "check AWS_ENDPOINT_URL and any proxy");
                }
                addPage(result, prefix, *listing);
                resume =
                    result.child("IsTruncated").text().as_bool() ? result.child_value("NextContinuationToken") : "";
            }
            return listing;
        });
    }

    static void addPage(pugi::xml_node page, const std::string& prefix, Listing& listing)
    {
        const auto add = [&](const std::string& key, std::optional<RemoteInfo> info) {
            const std::string name =
                key.substr(0, key.find('/', prefix.size())).substr(std::min(prefix.size(), key.size()));
            if (!name.empty() && name != "." && name != "..") {
                listing.entries[name] = key.ends_with('/') ? std::nullopt : std::move(info);
            }
        };
        for (const pugi::xml_node object : page.children("Contents")) {
            const std::uint64_t size = std::max<std::int64_t>(object.child("Size").text().as_llong(), 0);
            add(object.child_value("Key"),
                RemoteInfo{size, size == 0 ? "" : replaceAll(object.child_value("ETag"), "\"", "")});
        }
        for (const pugi::xml_node folder : page.children("CommonPrefixes")) {
            add(folder.child_value("Prefix"), std::nullopt);
        }
    }

    Answers<ListingPtr> m_listings;
    Answers<Response> m_probes;
    Answers<std::string> m_regions; // by bucket
};

} // namespace

Store& s3Store()
{
    static S3Store store;
    return store;
}

} // namespace wscope::remote
