#pragma once

#include <cstddef>
#include <span>

namespace wscope {

/// An uninitialised, page-aligned buffer, borrowed from a stock that each thread keeps warm in its cache.
/// Alignment matters: on some processors a read is several times slower into a block from malloc.
class Scratch {
public:
    explicit Scratch(std::size_t bytes);
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    std::byte* data() const { return m_data; }
    std::span<std::byte> bytes() const { return {m_data, m_size}; }

    template <typename T>
    std::span<T> as() const
    {
        return {reinterpret_cast<T*>(m_data), m_size / sizeof(T)};
    }

private:
    std::byte* m_data = nullptr;
    std::size_t m_size;
    std::size_t m_capacity;
};

} // namespace wscope
