#include "core/service/large.h"

#include <atomic>

namespace wscope {
namespace {

std::atomic<Releaser> chosenReleaser{+[](const std::function<void()>& release) { release(); }};

} // namespace

void setReleaser(Releaser releaser)
{
    chosenReleaser = releaser;
}

void releaseLarge(const std::function<void()>& release)
{
    chosenReleaser.load()(release);
}

} // namespace wscope
