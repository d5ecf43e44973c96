#include "core/base/storage_pace.h"

#include "core/base/thread_pool.h"

#include <algorithm>
#include <atomic>

namespace wscope {
namespace {

constexpr std::int64_t millisecond = 1'000'000;
constexpr std::int64_t waitThatIsSlow = 3 * millisecond;
constexpr std::int64_t mostRemembered = 100 * millisecond;

/// The nanoseconds that slow reads took, less a multiple of what quick ones took. A thread that loses its core in
/// the middle of a read looks slow too, but the quick reads around it outweigh that.
std::atomic<std::int64_t> waited = 0;

} // namespace

TimedRead::~TimedRead()
{
    const std::int64_t took = std::chrono::nanoseconds(std::chrono::steady_clock::now() - m_start).count();
    const std::int64_t before = waited.load(std::memory_order_relaxed);
    // Half a nanosecond for each byte is more than a copy from memory takes.
    const bool isSlow = took > millisecond / 2 + static_cast<std::int64_t>(m_bytes / 2);
    const std::int64_t after = std::clamp<std::int64_t>(before + (isSlow ? took : -4 * took), 0, mostRemembered);
    if (after != before) {
        waited.store(after, std::memory_order_relaxed); // An update that another thread overwrites is no loss.
    }
    if (before < waitThatIsSlow && after >= waitThatIsSlow) {
        wakeReaders();
    }
}

bool isStorageSlow()
{
    return waited.load(std::memory_order_relaxed) >= waitThatIsSlow;
}

} // namespace wscope
