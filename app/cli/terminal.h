#pragma once

#include "core/base/job.h"

#include <functional>
#include <string_view>
#include <thread>
#include <vector>

namespace wscope::cli {

/// The user's side of a command: results on standard output, and remarks and a progress bar on standard error.
/// While it lives, Ctrl-C, SIGTERM and SIGHUP cancel the job, so that it can clean up.
class Terminal {
public:
    /// The user of `wscope serve`, who sits at another machine.
    struct Elsewhere {
        Job job;
        std::function<void(std::string_view)> print;
        std::function<void(std::string_view)> remark;
        std::vector<std::string> ownFiles;
        std::function<void(const std::string& path, const std::string& content)> save;
    };

    explicit Terminal(bool quiet);
    explicit Terminal(Elsewhere elsewhere);
    ~Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    const Job& job() const { return m_job; }
    /// As it is; the caller has made any text from a file printable. Throws if it cannot be written.
    void print(std::string_view text);
    /// These two make the text printable, and end the line.
    void printLine(std::string_view text);
    void remark(std::string_view text);
    /// True for a report that belongs on such a user's machine, and that `sendFile` takes there.
    bool isFileElsewhere(const std::string& path) const;
    void sendFile(const std::string& path, const std::string& content) const { m_elsewhere->save(path, content); }

private:
    void watch(const std::stop_token& done);
    void eraseBar();

    std::optional<Elsewhere> m_elsewhere;
    bool m_quiet = false;
    bool m_showsBar = false;
    bool m_barIsDrawn = false;
    bool m_midLine = false;
    std::mutex m_mutex;
    Progress m_progress;
    std::stop_source m_cancel;
    Job m_job;
    std::jthread m_watcher;
};

} // namespace wscope::cli
