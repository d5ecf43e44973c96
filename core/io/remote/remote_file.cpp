#include "core/io/remote/remote_file.h"

#include "core/base/job.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/remote/range_cache.h"

#include <fmt/format.h>
#include <mutex>
#include <thread>

namespace wscope::remote {
namespace {

std::optional<std::uint64_t> sizeIn(std::string_view digits)
{
    const std::optional<std::int64_t> size = isDigits(digits) ? parseInteger(digits) : std::nullopt;
    return size ? std::optional<std::uint64_t>(*size) : std::nullopt;
}

class RemoteFile final : public ByteSource, public RangeOrigin, public std::enable_shared_from_this<RemoteFile> {
public:
    RemoteFile(Request request, RemoteInfo info, Explainer explain)
        : m_request(std::move(request)), m_info(std::move(info)), m_explain(std::move(explain))
    {
    }

    const std::string& name() const override { return m_request.name; }
    std::uint64_t size() const override { return m_info.size; }
    std::string stamp() const override { return fmt::format("{}@{}", m_info.size, m_info.version); }

    void checkUnchanged() const override
    {
        if (!m_info.isPinned) {
            requireSameVersion(probe(m_request));
        }
    }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        checkRange(*this, offset, out.size());
        readCached(shared_from_this(), offset, out);
    }

    std::string fetch(ByteRange range) const override
    {
        Response response = request(range);
        requireSameVersion(response);
        const std::string expected = fmt::format("bytes {}-{}/", range.offset, range.offset + range.size - 1);
        if (response.status == 200 && range.size != size()) {
            throw Error(ErrorKind::Unsupported, name(),
                        "the server ignores Range requests, so a part cannot be read without the whole",
                        "download the file, and open it from disk");
        }
        if (response.body.size() != range.size || response.isCut ||
            (response.status == 206 && !response.header("content-range").starts_with(expected))) {
            throw Error(ErrorKind::Io, name(), "the server sent other bytes than were asked for",
                        "download the file, and open it from disk");
        }
        return std::move(response.body);
    }

private:
    Response request(ByteRange range) const
    {
        Request ranged = m_request;
        ranged.range = range;
        if (!m_info.isPinned) {
            return get(ranged);
        }
        // A new link that is refused too has not expired.
        constexpr int mostLinks = 3;
        Response response;
        std::string refused;
        for (int attempt = 0; attempt < mostLinks && !response.succeeded() && response.status < 429; ++attempt) {
            ranged.url = refused = linkOtherThan(refused);
            ranged.authorize = originOf(ranged.url) == originOf(m_request.url) ? m_request.authorize : nullptr;
            response = get(ranged);
        }
        return response;
    }

    /// Where the Hub says to read. All threads share one link, and it is asked for again only when it is refused.
    std::string linkOtherThan(const std::string& refused) const
    {
        std::unique_lock lock(m_mutex, std::defer_lock);
        for (; !lock.try_lock(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
            Job::current().throwIfStopped();
        }
        if (m_link.empty() || m_link == refused) {
            const Response response = resolveLink(m_request);
            if (!response.succeeded()) {
                throw m_explain(name(), response);
            }
            if (const std::string hash = response.header("x-xet-hash");
                m_info.mayBeReplaced && !hash.empty() && hash != m_info.version) {
                throw changed();
            }
            m_link = response.url;
        }
        return m_link;
    }

    Error changed() const
    {
        return {ErrorKind::Changed, name(), "the file was changed or removed on the server after it was opened",
                "open the checkpoint again"};
    }

    void requireSameVersion(const Response& response) const
    {
        const std::optional<RemoteInfo> now = infoIn(response);
        const bool gone = !m_info.isPinned && (response.status == 404 || response.status == 416) && !now;
        if (!now && !gone) {
            throw m_explain(name(), response);
        }
        const bool sizeIsKnown =
            response.status != 200 || !response.isCut || !response.header("content-length").empty();
        if (gone || (sizeIsKnown && now->size != m_info.size) || (!m_info.isPinned && now->version != m_info.version)) {
            throw changed();
        }
    }

    Request m_request;
    RemoteInfo m_info;
    Explainer m_explain;
    mutable std::mutex m_mutex;
    mutable std::string m_link;
};

} // namespace

ByteSourcePtr remoteFile(Request request, RemoteInfo info, Explainer explain)
{
    request.isPatient = true;
    return std::make_shared<RemoteFile>(std::move(request), std::move(info), std::move(explain));
}

Response probe(const Request& request)
{
    Request firstByte = request;
    firstByte.range = {0, 1};
    return get(firstByte);
}

std::optional<RemoteInfo> infoIn(const Response& response)
{
    const std::string range = response.header("content-range");
    std::optional<std::uint64_t> size = sizeIn(range.substr(range.find('/') + 1));
    if (response.status == 200) {
        size = sizeIn(response.header("content-length")).value_or(response.body.size() + (response.isCut ? 1 : 0));
    }
    // An empty file has no first byte.
    const bool isEmpty = response.status == 416 && size == 0U;
    if (!size || (!response.succeeded() && !isEmpty)) {
        return std::nullopt;
    }
    const std::string tag = replaceAll(replaceAll(response.header("etag"), "W/", ""), "\"", "");
    if (*size == 0) {
        return RemoteInfo{0, ""};
    }
    return RemoteInfo{*size, tag.empty() ? response.header("last-modified") : tag};
}

} // namespace wscope::remote
