#include "core/io/platform/process.h"

#include "core/base/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#ifndef __linux__
extern char** environ;
#endif

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace wscope {

ProgramResult runProgram(const std::vector<std::string>& words)
{
    std::vector<std::string> copies = words;
    std::vector<char*> arguments(copies.size() + 1, nullptr);
    for (std::size_t i = 0; i < copies.size(); ++i) {
        arguments[i] = copies[i].data();
    }
    std::array<int, 2> pipe{-1, -1};
    pid_t child = 0;
    int failure = ::pipe(pipe.data()) == 0 ? 0 : errno;
    if (failure == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
        posix_spawn_file_actions_addclose(&actions, pipe[0]);
        failure = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    ::close(pipe[1]);
    ProgramResult result;
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = ::read(pipe[0], buffer.data(), buffer.size())) > 0;) {
        result.output.append(buffer.data(), static_cast<std::size_t>(count));
    }
    ::close(pipe[0]);
    if (failure != 0) {
        throw Error(ErrorKind::Io, words.front(), "cannot run it (" + std::generic_category().message(failure) + ")",
                    "check that it is installed and on the PATH");
    }
    int status = 0;
    result.succeeded = ::waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
    return result;
}

std::string ownExecutable()
{
    // A relocatable build runs under its own loader, and its launcher says what to start.
    if (const char* launcher = std::getenv("WSCOPE_LAUNCHER")) {
        return launcher;
    }
    std::error_code error;
    const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe", error);
    return error ? "wscope" : path.string();
}

unsigned usableCores()
{
#ifdef __linux__
    if (cpu_set_t cores; ::sched_getaffinity(0, sizeof cores, &cores) == 0) {
        return static_cast<unsigned>(CPU_COUNT(&cores));
    }
#endif
    return std::max(1U, std::thread::hardware_concurrency());
}

void returnFreeMemory()
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void mapLargeBlocksApart()
{
#ifdef __GLIBC__
    constexpr int large = 2 << 20;
    mallopt(M_MMAP_THRESHOLD, large);
    mallopt(M_TRIM_THRESHOLD, 2 * large);
#endif
}

void giveWayToMainThread()
{
#ifdef __linux__
    // On Linux, each thread has a niceness of its own.
    constexpr int step = 10;
    ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()),
                  ::getpriority(PRIO_PROCESS, static_cast<id_t>(::getpid())) + step);
#endif
}

} // namespace wscope
