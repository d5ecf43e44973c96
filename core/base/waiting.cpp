#include "core/base/waiting.h"

#include <mutex>

namespace wscope {
namespace {

struct Notices {
    std::mutex mutex;
    std::list<std::string> texts;
};

/// It is never destroyed, since the threads that fetch may outlive other statics.
Notices& notices()
{
    static auto* all = new Notices;
    return *all;
}

} // namespace

WaitNotice::WaitNotice(std::string text)
{
    const std::scoped_lock lock(notices().mutex);
    m_entry = notices().texts.insert(notices().texts.end(), std::move(text));
}

WaitNotice::~WaitNotice()
{
    const std::scoped_lock lock(notices().mutex);
    notices().texts.erase(m_entry);
}

std::string WaitNotice::current()
{
    const std::scoped_lock lock(notices().mutex);
    return notices().texts.empty() ? "" : notices().texts.front();
}

} // namespace wscope
