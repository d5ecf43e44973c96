// Preloaded into wscope. DELAY_MICROSECONDS makes each read and each opening wait, as a parallel file system does.
// COUNT_LOCKS prints the processor time that threads spent holding an exclusive lock.

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

namespace {

template <typename Function>
Function* original(const char* name)
{
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void delay()
{
    static const char* const microseconds = std::getenv("DELAY_MICROSECONDS");
    if (microseconds != nullptr) {
        usleep(std::strtoul(microseconds, nullptr, 10));
    }
}

/// Processor time leaves out the waits of a thread that lost its core, or sleeps on a condition.
long long nanosecondsOf(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

const bool countsLocks = std::getenv("COUNT_LOCKS") != nullptr;
std::atomic<long long> underLocks = 0;
thread_local int locksHeld = 0;
thread_local long long heldSince = 0;

int noteLocked(int result)
{
    if (countsLocks && locksHeld++ == 0) {
        heldSince = nanosecondsOf(CLOCK_THREAD_CPUTIME_ID);
    }
    return result;
}

void noteUnlocking()
{
    if (locksHeld > 0 && --locksHeld == 0) {
        underLocks += nanosecondsOf(CLOCK_THREAD_CPUTIME_ID) - heldSince;
    }
}

[[gnu::destructor]] void report()
{
    if (countsLocks) {
        std::fprintf(stderr, "%lld %lld\n", underLocks.load(), nanosecondsOf(CLOCK_PROCESS_CPUTIME_ID));
    }
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,modernize-avoid-variadic-functions): the C library's.
extern "C" {

ssize_t pread(int file, void* out, size_t size, off_t offset)
{
    static const auto next = original<ssize_t(int, void*, size_t, off_t)>("pread");
    delay();
    return next(file, out, size, offset);
}

int open(const char* path, int flags, ...)
{
    static const auto next = original<int(const char*, int, ...)>("open");
    va_list rest;
    va_start(rest, flags);
    const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
    va_end(rest);
    delay();
    return next(path, flags, mode);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept
{
    static const auto next = original<int(pthread_mutex_t*)>("pthread_mutex_lock");
    return noteLocked(next(mutex));
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept
{
    static const auto next = original<int(pthread_mutex_t*)>("pthread_mutex_unlock");
    noteUnlocking();
    return next(mutex);
}

int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept
{
    static const auto next = original<int(pthread_rwlock_t*)>("pthread_rwlock_wrlock");
    return noteLocked(next(lock));
}

int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept
{
    static const auto next = original<int(pthread_rwlock_t*)>("pthread_rwlock_unlock");
    noteUnlocking();
    return next(lock);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,modernize-avoid-variadic-functions)
