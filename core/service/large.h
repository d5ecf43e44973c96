#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace wscope {

/// Freeing a checkpoint's index can take a second. A window sets a releaser that takes this off its own thread.
using Releaser = void (*)(const std::function<void()>& release);
void setReleaser(Releaser releaser);
/// Runs `release` through the releaser, or at once if none is set.
void releaseLarge(const std::function<void()>& release);

/// From now on, the memory of what is released goes back to the system. That costs time, so it is left off until
/// large things are made again and again.
void startReturningMemory();

/// Makes something that takes long to free. Dropping the last pointer to it hands it to the releaser.
template <typename T, typename... Arguments>
std::shared_ptr<T> makeLarge(Arguments&&... arguments)
{
    return {new T(std::forward<Arguments>(arguments)...),
            [](const T* dropped) { releaseLarge([dropped] { delete dropped; }); }};
}

template <typename T>
std::shared_ptr<const T> shareLarge(T value)
{
    return makeLarge<T>(std::move(value));
}

} // namespace wscope
