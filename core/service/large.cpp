#include "core/service/large.h"

#include "core/io/platform/process.h"

#include <atomic>
#include <chrono>

namespace wscope {
namespace {

std::atomic<Releaser> chosenReleaser{+[](const std::function<void()>& release) { release(); }};
std::atomic<bool> returnsMemory = false;

} // namespace

void startReturningMemory()
{
    if (!returnsMemory.exchange(true)) {
        mapLargeBlocksApart();
    }
}

void setReleaser(Releaser releaser)
{
    chosenReleaser = releaser;
}

void releaseLarge(const std::function<void()>& release)
{
    chosenReleaser.load()([release] {
        const auto start = std::chrono::steady_clock::now();
        release();
        // Only what took this long to free leaves much behind.
        if (returnsMemory && std::chrono::steady_clock::now() - start > std::chrono::milliseconds(10)) {
            returnFreeMemory();
        }
    });
}

} // namespace wscope
