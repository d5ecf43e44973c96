#include "core/tensor/windowed_source.h"

#include <algorithm>
#include <atomic>
#include <list>

namespace wscope {
namespace {

struct Window {
    std::uint64_t owner;
    std::uint64_t first;
    std::vector<std::byte> bytes;
};

/// The one used last comes first.
thread_local std::list<Window> windows;

void forgetOldWindows()
{
    constexpr std::size_t mostWindows = 12;
    constexpr std::size_t mostBytes = 4 << 20;
    std::size_t bytes = 0;
    // The newest is not counted, so that one window of any size can stay beside a few small ones.
    auto kept = std::next(windows.begin());
    for (std::size_t count = 1; kept != windows.end() && count < mostWindows && bytes < mostBytes; ++count) {
        bytes += kept++->bytes.size();
    }
    windows.erase(kept, windows.end());
}

/// An address could be used again by a later source, so each gets a number of its own.
std::atomic<std::uint64_t> nextOwner = 0;

class WindowedSource final : public DerivedSource {
public:
    WindowedSource(const SourcePtr& source, std::uint64_t windowBytes)
        : DerivedSource(source->dtype(), source->shape(), source),
          m_length(std::max<std::uint64_t>(windowBytes / itemSize(dtype()), 1))
    {
        // Whole rows are the cheapest to gather.
        if (const std::uint64_t width = shape().empty() ? 0 : shape().back(); width > 0 && width < m_length) {
            m_length -= m_length % width;
        }
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        for (std::uint64_t at = range.first; at < range.end();) {
            const Window& window = windowAt(at - at % m_length);
            const std::uint64_t count = std::min(range.end(), window.first + m_length) - at;
            std::copy_n(window.bytes.data() + byteCount(dtype(), at - window.first), byteCount(dtype(), count),
                        out.data() + byteCount(dtype(), at - range.first));
            at += count;
        }
    }

    ReadHint readHint() const override { return {.sequential = inner()->readHint().sequential}; }

private:
    const Window& windowAt(std::uint64_t first) const
    {
        const auto found = std::ranges::find_if(
            windows, [&](const Window& window) { return window.owner == m_owner && window.first == first; });
        if (found != windows.end()) {
            windows.splice(windows.begin(), windows, found);
            return windows.front();
        }
        const std::uint64_t count = std::min(m_length, elements() - first);
        Window window{m_owner, first, std::vector<std::byte>(byteCount(dtype(), count))};
        inner()->read({first, count}, window.bytes);
        windows.push_front(std::move(window));
        forgetOldWindows();
        return windows.front();
    }

    std::uint64_t m_owner = nextOwner++;
    std::uint64_t m_length;
};

} // namespace

SourcePtr windowedSource(const SourcePtr& source, std::uint64_t windowBytes)
{
    return std::make_shared<WindowedSource>(source, windowBytes);
}

} // namespace wscope
