#include "core/base/text.h"
#include "core/io/remote/remote_file.h"
#include "core/io/remote/store.h"
#include "core/io/url.h"

#include <openssl/evp.h>
#include <pugixml.hpp>
#include <re2/re2.h>
#include <set>

namespace wscope::remote {
namespace {

std::string base64(std::string_view text)
{
    std::string encoded(4 * (text.size() / 3) + 5, '\0');
    encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size())));
    return encoded;
}

/// An index page is seldom well-formed XML, so only its href attributes are parsed as such.
std::vector<std::string> linksIn(const std::string& page)
{
    static const re2::RE2 href(R"((href="[^"]*"))", re2::RE2::Latin1);
    std::vector<std::string> links;
    re2::StringPiece rest(page);
    for (std::string attribute; re2::RE2::FindAndConsume(&rest, href, &attribute);) {
        pugi::xml_document link;
        link.load_string(("<a " + attribute + "/>").c_str());
        links.emplace_back(link.child("a").attribute("href").value());
    }
    return links;
}

/// Any web server. A location is a URL with its path decoded and its secrets, a password or a query, taken out.
class WebStore final : public Store {
public:
    std::string resolve(const std::string& location) override
    {
        m_probes.clear();
        m_listings.clear();
        if (m_typed.find(location)) {
            return location;
        }
        const std::optional<Url> url = parseUrl(location);
        if (!url) {
            // The address is not quoted, because it may hold a password.
            throw Error(ErrorKind::Invalid, "", "the address is not a valid URL",
                        "check its host and port, and write @ in a password as %40");
        }
        if (!url->login.empty()) {
            m_passwords.set(url->origin(), percentDecoded(url->login));
        }
        std::string plain = url->origin() + percentDecoded(url->path);
        while (plain.ends_with('/')) {
            plain.pop_back();
        }
        const std::string query = url->query.empty() ? "" : "?" + url->query;
        m_typed.set(plain, replaceAll(url->origin() + url->path + query, " ", "%20"));
        return plain;
    }

    std::optional<Entry> stat(const std::string& location) override
    {
        if (location == originOf(location)) {
            return Entry{baseName(location), true, 0};
        }
        const Response response = probed(location);
        // Servers send a folder on to its name with a slash, whether or not they will list it.
        if (parseUrl(response.url).value_or(Url()).path.ends_with('/') && response.status != 404 &&
            response.status != 401) {
            return Entry{baseName(location), true, 0};
        }
        if (const std::optional<RemoteInfo> info = infoIn(response)) {
            return Entry{baseName(location), false, info->size};
        }
        if (response.status >= 400 && response.status < 429) {
            return std::nullopt; // Object stores answer 403 for what they do not have.
        }
        throw refusal(location, response);
    }

    /// From the server's index page, which gives no sizes. Empty if there is none.
    std::vector<Entry> list(const std::string& location) override
    {
        return m_listings.get(location, [&] {
            const Response page = get(requestFor(location + "/"));
            std::vector<Entry> entries;
            std::set<std::string> seen;
            for (const std::string& link : linksIn(page.succeeded() ? page.body : "")) {
                std::string name = percentDecoded(std::string_view(link).substr(link.starts_with("./") ? 2 : 0));
                const bool isFolder = name.ends_with('/');
                name.resize(name.size() - (isFolder ? 1 : 0));
                if (!name.empty() && name != "." && name != ".." && link.find_first_of("?#") == std::string::npos &&
                    !contains(name, "/") && seen.insert(name).second) {
                    entries.push_back({name, isFolder, 0});
                }
            }
            return entries;
        });
    }

    ByteSourcePtr open(const std::string& location) override
    {
        const Response response = probed(location);
        const std::optional<RemoteInfo> info = infoIn(response);
        if (!info) {
            throw refusal(location, response);
        }
        if (response.status == 200 && !response.isCut) {
            return bytesInMemory(location, response.body); // so small that it came whole
        }
        return remoteFile(requestFor(location), *info);
    }

private:
    Request requestFor(const std::string& location) const
    {
        const std::string origin = originOf(location);
        const std::string encoded = origin + percentEncoded(std::string_view(location).substr(origin.size()), "/");
        Request request{.name = location, .url = m_typed.find(location).value_or(encoded)};
        if (const std::optional<std::string> password = m_passwords.find(origin)) {
            request.authorize = [header = "Authorization: Basic " + base64(*password)](const std::string&) {
                return std::vector{header};
            };
        }
        return request;
    }

    Response probed(const std::string& location)
    {
        return m_probes.get(location, [&] { return probe(requestFor(location)); });
    }

    Answers<std::string> m_typed;     // by location: the URL exactly as it was given, since it may be signed
    Answers<std::string> m_passwords; // by origin
    Answers<Response> m_probes;
    Answers<std::vector<Entry>> m_listings;
};

} // namespace

Store& webStore()
{
    static WebStore store;
    return store;
}

} // namespace wscope::remote
