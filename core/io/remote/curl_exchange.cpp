#include "core/base/job.h"
#include "core/base/text.h"
#include "core/io/remote/environment.h"
#include "core/io/remote/http.h"

#include <curl/curl.h>
#include <memory>

namespace wscope::remote {
namespace {

struct Reception {
    Response& response;
    std::uint64_t mostBytes;
};

std::size_t receiveHeader(char* data, std::size_t, std::size_t size, void* context)
{
    Response& response = static_cast<Reception*>(context)->response;
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) {
        response.headers.clear(); // What came before was a proxy's answer, or an interim one.
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
        response.headers[toLower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return size;
}

std::size_t receiveBody(char* data, std::size_t, std::size_t size, void* context)
{
    auto& [response, mostBytes] = *static_cast<Reception*>(context);
    const std::size_t taken = std::min<std::uint64_t>(size, mostBytes - response.body.size());
    response.body.append(data, taken);
    response.isCut = taken < size;
    return taken;
}

/// Each thread keeps its connections open between requests.
CURLM* connections()
{
    [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    thread_local const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi(curl_multi_init(),
                                                                                   curl_multi_cleanup);
    return multi.get();
}

class Transfer {
public:
    Transfer(const std::string& url, const std::vector<std::string>& headers, Reception& reception,
             const std::string& certificates)
    {
        if (m_multi == nullptr || m_easy == nullptr) {
            throw std::bad_alloc();
        }
        for (const std::string& header : headers) {
            m_headers = curl_slist_append(m_headers, header.c_str());
        }
        curl_easy_setopt(m_easy, CURLOPT_URL, url.c_str());
        curl_easy_setopt(m_easy, CURLOPT_HTTPHEADER, m_headers);
        curl_easy_setopt(m_easy, CURLOPT_USERAGENT, "weightscope/" WEIGHTSCOPE_VERSION);
        curl_easy_setopt(m_easy, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(m_easy, CURLOPT_PATH_AS_IS, 1L); // An S3 key may hold "..", and is signed as it is.
        curl_easy_setopt(m_easy, CURLOPT_BUFFERSIZE, 256L << 10);
        curl_easy_setopt(m_easy, CURLOPT_CONNECTTIMEOUT, 15L);
        curl_easy_setopt(m_easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(m_easy, CURLOPT_LOW_SPEED_TIME, 60L);
        curl_easy_setopt(m_easy, CURLOPT_HEADERFUNCTION, receiveHeader);
        curl_easy_setopt(m_easy, CURLOPT_HEADERDATA, &reception);
        curl_easy_setopt(m_easy, CURLOPT_WRITEFUNCTION, receiveBody);
        curl_easy_setopt(m_easy, CURLOPT_WRITEDATA, &reception);
        const std::string bundle = certificates.empty()
                                       ? firstVariable({"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"})
                                       : certificates;
        if (!bundle.empty()) {
            curl_easy_setopt(m_easy, CURLOPT_CAINFO, bundle.c_str());
        }
        // libcurl reads the other proxy variables itself, but this one only in lower case.
        if (const std::string proxy = firstVariable({"http_proxy", "HTTP_PROXY"});
            !proxy.empty() && url.starts_with("http:")) {
            curl_easy_setopt(m_easy, CURLOPT_PROXY, proxy.c_str());
        }
        curl_multi_add_handle(m_multi, m_easy);
    }

    ~Transfer()
    {
        curl_multi_remove_handle(m_multi, m_easy);
        curl_easy_cleanup(m_easy);
        curl_slist_free_all(m_headers);
    }

    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;

    CURLcode run()
    {
        const std::stop_callback wake(Job::current().stop, [this] { curl_multi_wakeup(m_multi); });
        int running = 0;
        while (curl_multi_perform(m_multi, &running) == CURLM_OK && running > 0) {
            Job::current().throwIfStopped();
            curl_multi_poll(m_multi, nullptr, 0, 1000, nullptr);
        }
        const CURLMsg* message = curl_multi_info_read(m_multi, &running);
        return message != nullptr ? message->data.result : CURLE_FAILED_INIT;
    }

    template <typename T>
    T info(CURLINFO which) const
    {
        T value{};
        curl_easy_getinfo(m_easy, which, &value);
        return value;
    }

private:
    CURLM* m_multi = connections();
    CURL* m_easy = curl_easy_init();
    curl_slist* m_headers = nullptr;
};

bool isTransient(CURLcode code)
{
    return code == CURLE_PARTIAL_FILE || code == CURLE_OPERATION_TIMEDOUT || code == CURLE_GOT_NOTHING ||
           code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM ||
           code == CURLE_SSL_CONNECT_ERROR || code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST;
}

} // namespace

Exchange exchange(const std::string& url, const std::vector<std::string>& headers, std::uint64_t mostBytes,
                  const std::string& certificates)
{
    Exchange result{.response = {.url = url}};
    result.response.body.reserve(std::min<std::uint64_t>(mostBytes, 4 << 20));
    Reception reception{result.response, mostBytes};
    Transfer transfer(url, headers, reception, certificates);
    const CURLcode code = transfer.run();
    result.response.status = transfer.info<long>(CURLINFO_RESPONSE_CODE);
    if (code != CURLE_OK && !result.response.isCut) {
        result.failure = curl_easy_strerror(code);
        result.isWorthRetrying = isTransient(code);
        result.neverConnected = transfer.info<long>(CURLINFO_REQUEST_SIZE) == 0;
    } else if (const char* redirect = transfer.info<char*>(CURLINFO_REDIRECT_URL)) {
        result.redirect = redirect;
    }
    return result;
}

} // namespace wscope::remote
