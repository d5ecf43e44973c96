#pragma once

#include <list>
#include <string>

namespace wscope {

/// Tells the user why nothing moves, for as long as it lives. The thread that waits for a server often works for
/// several jobs, so the notice belongs to the whole process.
class WaitNotice {
public:
    /// A clause: "waiting for example.org, which does not answer".
    explicit WaitNotice(std::string text);
    ~WaitNotice();
    WaitNotice(const WaitNotice&) = delete;
    WaitNotice& operator=(const WaitNotice&) = delete;

    /// The oldest that lives; empty if there is none.
    static std::string current();

private:
    std::list<std::string>::iterator m_entry;
};

} // namespace wscope
