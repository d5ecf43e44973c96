#pragma once

#include "core/base/job.h"

#include <functional>
#include <memory>
#include <mutex>

namespace wscope {

/// A costly value that several jobs may want, computed by the first to ask. Copies share it. If that job is
/// cancelled, the next one starts again.
template <typename T>
class Lazy {
public:
    Lazy() = default;
    explicit Lazy(std::function<T(const Job&)> make) : m_shared(std::make_shared<Shared>())
    {
        m_shared->make = std::move(make);
    }

    /// May wait, so it belongs in a job.
    const T& get(const Job& job) const
    {
        const std::scoped_lock lock(m_shared->mutex);
        if (!m_shared->value) {
            m_shared->value = m_shared->make(job);
        }
        return *m_shared->value;
    }

private:
    struct Shared {
        std::function<T(const Job&)> make;
        std::mutex mutex;
        std::optional<T> value;
    };

    std::shared_ptr<Shared> m_shared;
};

} // namespace wscope
