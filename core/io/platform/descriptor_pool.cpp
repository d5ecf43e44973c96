#include "core/io/platform/descriptor_pool.h"

#include <algorithm>
#include <cerrno>
#include <deque>
#include <fcntl.h>
#include <mutex>
#include <sys/resource.h>
#include <unistd.h>

namespace wscope {
namespace {

struct Pool {
    std::mutex mutex;
    std::deque<DescriptorPtr> open; // oldest first
};

Pool& pool()
{
    // Never destroyed, because files held by other static objects come back here at exit.
    static auto* const instance = new Pool;
    return *instance;
}

/// A quarter of the process's allowance, which leaves the rest to outputs, sockets and the window.
std::size_t capacity()
{
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? std::clamp<rlim_t>(limit.rlim_cur / 4, 4, 2048) : 32;
}

int openForReading(const std::string& path)
{
    // Without O_NONBLOCK, a pipe put in the file's place would block for ever.
    return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void trimTo(std::size_t count)
{
    const std::scoped_lock lock(pool().mutex);
    while (pool().open.size() > count) {
        pool().open.pop_front();
    }
}

} // namespace

Descriptor::~Descriptor()
{
    ::close(m_number);
}

DescriptorPtr openPooled(const std::string& path)
{
    trimTo(capacity() - 1);
    int number = openForReading(path);
    if (number < 0 && (errno == EMFILE || errno == ENFILE)) {
        trimTo(0);
        number = openForReading(path);
    }
    if (number < 0) {
        return nullptr;
    }
    auto descriptor = std::make_shared<const Descriptor>(number);
    const std::scoped_lock lock(pool().mutex);
    pool().open.push_back(descriptor);
    return descriptor;
}

void closePooled(const DescriptorPtr& descriptor)
{
    const std::scoped_lock lock(pool().mutex);
    std::erase(pool().open, descriptor);
}

} // namespace wscope
