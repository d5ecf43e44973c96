#pragma once

#include "core/base/job.h"

#include <string_view>
#include <thread>

namespace wscope::cli {

/// The user's side of a command: results on standard output, and remarks and a progress bar on standard error.
/// While it lives, Ctrl-C, SIGTERM and SIGHUP cancel the job, so that it can clean up.
class Terminal {
public:
    explicit Terminal(bool quiet);
    ~Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    const Job& job() const { return m_job; }
    /// As it is; the caller has made any text from a file printable. Throws if it cannot be written.
    void print(std::string_view text);
    /// These two make the text printable, and end the line.
    void printLine(std::string_view text);
    void remark(std::string_view text);

private:
    void watch(const std::stop_token& done);
    void eraseBar();

    bool m_quiet;
    bool m_showsBar;
    bool m_barIsDrawn = false;
    bool m_midLine = false;
    std::mutex m_mutex;
    Progress m_progress;
    std::stop_source m_cancel;
    Job m_job;
    std::jthread m_watcher;
};

} // namespace wscope::cli
