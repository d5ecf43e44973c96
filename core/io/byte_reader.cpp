#include "core/io/byte_reader.h"

#include "core/base/job.h"

namespace wscope {

void ByteReader::skip(std::uint64_t count)
{
    if (count <= m_buffer.size() - m_used) {
        m_used += count;
        return;
    }
    checkRange(m_source, position(), count);
    m_bufferStart = position() + count;
    m_buffer.clear();
    m_used = 0;
}

void ByteReader::refill(std::size_t count)
{
    Job::current().throwIfStopped();
    checkRange(m_source, position(), count);
    // Starts small and doubles, so that a short index costs few bytes and a long one few reads.
    const std::size_t wanted = std::max(count, std::clamp<std::size_t>(2 * m_buffer.size(), 4096, 1 << 20));
    m_bufferStart = position();
    m_buffer.erase(0, m_used);
    m_used = 0;
    const std::size_t kept = m_buffer.size();
    m_buffer.resize(std::min<std::uint64_t>(wanted, remaining()));
    m_source.read(m_bufferStart + kept, std::as_writable_bytes(std::span(m_buffer)).subspan(kept));
}

} // namespace wscope
