#include "tests/fuzz/messages.h"

#include "core/service/hosts/calls.h"

#include <thread>

namespace wscope::fuzz {
namespace {

template <typename T>
void decodeAs(std::string_view bytes)
{
    wire::encode(wire::decode<T>(bytes));
}

void readFrames(std::string_view bytes)
{
    const auto readAll = [&bytes](std::span<char> out) {
        const bool isEnough = out.size() <= bytes.size();
        bytes.remove_prefix(bytes.copy(out.data(), out.size()));
        return isEnough;
    };
    const auto link =
        std::make_shared<ssh::Link>(ssh::Link::Stream{readAll, [](std::string_view) { return true; }}, ssh::Handlers{});
    try {
        link->run();
    } catch (const Error& error) {
        link->close(error);
    }
    // Each request is answered on a thread that holds the link, and its memory would pass for a leak.
    while (link.use_count() > 1) {
        std::this_thread::yield();
    }
}

} // namespace

void readMessage(std::string_view input)
{
    constexpr std::array readers{readFrames,
                                 decodeAs<Audit>,
                                 decodeAs<hosts::Scan::Part>,
                                 decodeAs<Timeline>,
                                 decodeAs<Conclusions>,
                                 decodeAs<HeatMap>,
                                 decodeAs<hosts::PairFacts>,
                                 decodeAs<hosts::Export>,
                                 decodeAs<hosts::Receive>};
    if (!input.empty()) {
        readers[static_cast<std::uint8_t>(input.front()) % readers.size()](input.substr(1));
    }
}

} // namespace wscope::fuzz
