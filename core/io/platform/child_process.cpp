#include "core/io/platform/child_process.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace wscope {
namespace {

template <typename Bytes, typename Step>
bool transferAll(Bytes bytes, const Step& step)
{
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count = step(bytes.data() + done, bytes.size() - done);
        if (count > 0) {
            done += static_cast<std::size_t>(count);
        } else if (count == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::vector<char*> pointersTo(std::vector<std::string>& texts)
{
    std::vector<char*> pointers(texts.size() + 1, nullptr);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

void addOwnVariables(std::vector<std::string>& variables)
{
    const auto given = std::ssize(variables);
    for (char** own = environ; *own != nullptr; ++own) {
        const std::string_view variable = *own;
        const auto isSame = [&](const std::string& other) {
            return other.starts_with(variable.substr(0, variable.find('=') + 1));
        };
        if (std::none_of(variables.begin(), variables.begin() + given, isSame)) {
            variables.emplace_back(variable);
        }
    }
}

} // namespace

bool readAll(int descriptor, std::span<char> out)
{
    return transferAll(out, [&](char* data, std::size_t size) { return ::read(descriptor, data, size); });
}

bool writeAll(int descriptor, std::string_view bytes)
{
    return transferAll(bytes, [&](const char* data, std::size_t size) { return ::write(descriptor, data, size); });
}

ChildProcess::ChildProcess(std::vector<std::string> words, std::vector<std::string> variables)
    : m_errors(std::tmpfile(), std::fclose)
{
    addOwnVariables(variables);
    std::array<int, 2> ends{-1, -1};
    int failure = m_errors && ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? 0 : errno;
    if (failure == 0) {
        for (const int descriptor : {ends[0], ends[1], ::fileno(m_errors.get())}) {
            ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
        }
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ::fileno(m_errors.get()), STDERR_FILENO);
        failure = posix_spawnp(&m_process, words.front().c_str(), &actions, nullptr, pointersTo(words).data(),
                               pointersTo(variables).data());
        posix_spawn_file_actions_destroy(&actions);
    }
    ::close(ends[1]);
    m_stream = ends[0];
    if (failure != 0) {
        ::close(m_stream);
        throw Error(ErrorKind::Io, words.front(), "cannot run it (" + std::generic_category().message(failure) + ")");
    }
}

ChildProcess::~ChildProcess()
{
    ::close(m_stream);
}

bool ChildProcess::readAll(std::span<char> out) const
{
    return wscope::readAll(m_stream, out);
}

bool ChildProcess::writeAll(std::string_view bytes) const
{
    return transferAll(bytes,
                       [&](const char* data, std::size_t size) { return ::send(m_stream, data, size, MSG_NOSIGNAL); });
}

void ChildProcess::hangUp() const
{
    ::shutdown(m_stream, SHUT_RDWR);
}

void ChildProcess::terminate() const
{
    ::kill(m_process, SIGTERM);
    hangUp();
}

ChildProcess::End ChildProcess::wait() const
{
    End end;
    if (int status = 0; ::waitpid(m_process, &status, 0) == m_process && WIFEXITED(status)) {
        end.status = WEXITSTATUS(status);
    }
    constexpr off_t kept = 4096;
    const int errors = ::fileno(m_errors.get());
    end.errors.resize(kept);
    const ssize_t count =
        ::pread(errors, end.errors.data(), kept, std::max<off_t>(::lseek(errors, 0, SEEK_END) - kept, 0));
    end.errors.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    const std::string_view lines = trim(end.errors);
    end.lastError = lines.substr(lines.rfind('\n') + 1);
    return end;
}

} // namespace wscope
