#pragma once

#include "core/io/location.h"

#include <functional>
#include <map>
#include <mutex>

namespace wscope::remote {

/// Implements the functions of location.h for one kind of URL.
class Store {
public:
    virtual ~Store() = default;

    /// Begins an opening: forgets what may have changed since the last, and gives the location to use from here on.
    virtual std::string resolve(const std::string& location) = 0;
    virtual std::optional<Entry> stat(const std::string& location) = 0;
    virtual std::vector<Entry> list(const std::string& location) = 0;
    virtual ByteSourcePtr open(const std::string& location) = 0;
};

Store& webStore();
Store& hubStore();
Store& s3Store();

/// Remembers servers' answers, so that an opening asks each question once.
template <typename T>
class Answers {
public:
    std::optional<T> find(const std::string& question) const
    {
        const std::scoped_lock lock(m_mutex);
        const auto found = m_answers.find(question);
        return found == m_answers.end() ? std::nullopt : std::make_optional<T>(found->second);
    }

    T get(const std::string& question, const std::function<T()>& ask)
    {
        std::optional<T> answer = find(question);
        if (!answer) {
            answer = ask();
            set(question, *answer);
        }
        return std::move(*answer);
    }

    void set(const std::string& question, T answer)
    {
        const std::scoped_lock lock(m_mutex);
        m_answers.insert_or_assign(question, std::move(answer));
    }

    void clear()
    {
        const std::scoped_lock lock(m_mutex);
        m_answers.clear();
    }

private:
    mutable std::mutex m_mutex;
    std::map<std::string, T> m_answers;
};

} // namespace wscope::remote
