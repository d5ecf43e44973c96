#pragma once

#include "core/io/byte_source.h"
#include "core/io/endian.h"

namespace wscope {

/// Reads a source from front to back through a buffer. Running past the end throws ErrorKind::Truncated.
class ByteReader {
public:
    explicit ByteReader(const ByteSource& source, std::uint64_t offset = 0) : m_source(source), m_bufferStart(offset) {}

    std::uint64_t position() const { return m_bufferStart + m_used; }
    std::uint64_t remaining() const { return m_source.size() - position(); }

    /// The result is valid only until the next call.
    std::string_view take(std::size_t count)
    {
        if (count > m_buffer.size() - m_used) {
            refill(count);
        }
        m_used += count;
        return {m_buffer.data() + m_used - count, count};
    }

    template <typename T>
    T little()
    {
        return loadLittle<T>(take(sizeof(T)).data());
    }

    void skip(std::uint64_t count);

private:
    void refill(std::size_t count);

    const ByteSource& m_source;
    std::string m_buffer;
    std::uint64_t m_bufferStart;
    std::size_t m_used = 0;
};

} // namespace wscope
