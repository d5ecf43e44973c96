#pragma once

#include <chrono>
#include <cstdint>

/// A parallel file system or a cold disk answers slowly, but serves many requests at once. The process notices that
/// from its own reads, and then asks for more at a time, from more threads. Results are the same either way.
namespace wscope {

/// Times one read or one opening, for as long as it lives.
class TimedRead {
public:
    explicit TimedRead(std::uint64_t bytes) : m_bytes(bytes) {}
    ~TimedRead();
    TimedRead(const TimedRead&) = delete;
    TimedRead& operator=(const TimedRead&) = delete;

private:
    std::uint64_t m_bytes;
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
};

/// Whether reads have lately spent most of their time waiting.
bool isStorageSlow();

/// What one read should ask for while that holds.
constexpr std::uint64_t slowReadBytes = 2 << 20;

} // namespace wscope
