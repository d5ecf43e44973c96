#include "app/cli/terminal.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/waiting.h"

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <fmt/format.h>
#include <unistd.h>
#include <utility>

namespace wscope::cli {
namespace {

std::atomic<bool> interrupted = false;

void onInterrupt(int number)
{
    interrupted = true;
    // A second Ctrl-C or kill does not wait, but a terminal that closes may send its signal twice.
    std::signal(number, number == SIGHUP ? SIG_IGN : SIG_DFL);
}

std::string barOf(const Progress::Status& status)
{
    constexpr int width = 20;
    std::string bar;
    for (int i = 0; i < width; ++i) {
        bar += i < static_cast<int>(status.fraction() * width) ? "█" : "░";
    }
    return fmt::format("{:.28} {} {}", printable(status.stage), bar, status.describe());
}

} // namespace

Terminal::Terminal(bool quiet)
    : m_quiet(quiet), m_showsBar(!quiet && isatty(STDERR_FILENO) == 1), m_job{m_cancel.get_token(), &m_progress},
      m_watcher([this](std::stop_token done) { watch(done); })
{
    std::signal(SIGINT, onInterrupt);
    for (const int number : {SIGTERM, SIGHUP}) {
        if (std::signal(number, onInterrupt) == SIG_IGN) {
            std::signal(number, SIG_IGN); // nohup asked for that.
        }
    }
    std::signal(SIGXFSZ, SIG_IGN); // A limit on file size then fails the write, and we clean up.
}

Terminal::Terminal(Elsewhere elsewhere) : m_elsewhere(std::move(elsewhere)), m_job(m_elsewhere->job), m_watcher([] {})
{
}

bool Terminal::isFileElsewhere(const std::string& path) const
{
    return m_elsewhere && std::ranges::find(m_elsewhere->ownFiles, path) != m_elsewhere->ownFiles.end();
}

Terminal::~Terminal()
{
    m_watcher.request_stop();
    m_watcher.join();
    eraseBar();
}

void Terminal::watch(const std::stop_token& done)
{
    std::condition_variable_any never;
    std::string toldWait;
    std::unique_lock lock(m_mutex);
    for (int tick = 1;
         !never.wait_for(lock, done, std::chrono::milliseconds(40), [&] { return done.stop_requested(); }); ++tick) {
        if (interrupted) {
            m_cancel.request_stop();
        }
        if (const std::string wait = WaitNotice::current();
            std::exchange(toldWait, wait) != wait && !wait.empty() && !m_quiet) {
            eraseBar();
            std::fputs(fmt::format("wscope is {}.\n", printable(wait)).c_str(), stderr);
        }
        if (const Progress::Status status = m_progress.read();
            m_showsBar && !m_midLine && tick % 5 == 0 && status.totalBytes > 0) {
            std::fputs(fmt::format("\r{}\x1b[K", barOf(status)).c_str(), stderr);
            m_barIsDrawn = true;
        }
    }
}

void Terminal::eraseBar()
{
    if (m_barIsDrawn) {
        std::fputs("\r\x1b[K", stderr);
        m_barIsDrawn = false;
    }
}

void Terminal::print(std::string_view text)
{
    if (m_elsewhere) {
        m_elsewhere->print(text);
        return;
    }
    const std::scoped_lock lock(m_mutex);
    eraseBar();
    m_midLine = isatty(STDOUT_FILENO) == 1 && !text.ends_with('\n');
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw Error(ErrorKind::Io, "standard output", std::generic_category().message(errno),
                    "check where it is redirected");
    }
}

void Terminal::printLine(std::string_view text)
{
    print(printable(text) + "\n");
}

void Terminal::remark(std::string_view text)
{
    if (m_elsewhere) {
        m_elsewhere->remark(text);
        return;
    }
    const std::scoped_lock lock(m_mutex);
    if (!m_quiet) {
        eraseBar();
        std::fputs((printable(text) + "\n").c_str(), stderr);
    }
}

} // namespace wscope::cli
