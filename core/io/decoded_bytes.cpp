#include "core/io/decoded_bytes.h"

#include "core/base/error.h"
#include "core/base/job.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <vector>

namespace wscope {
namespace {

constexpr std::size_t inputBytes = 128 << 10;
constexpr std::size_t windowBytes = 256 << 10;
constexpr std::size_t keptBytes = 4 << 10; // of the previous window, for a reader that steps back a little

Error corrupt(const ByteSource& encoded, const std::string& how)
{
    return {ErrorKind::Malformed, encoded.name(), "its compressed or encoded data " + how,
            "the file is damaged, so copy or download it again"};
}

/// A pass in progress over one stream, with the bytes that it decoded last.
class Cursor {
public:
    Cursor(std::uint64_t stream, StreamCoding encoding) : m_stream(stream), m_decoder(makeDecoder(encoding)) {}

    std::uint64_t stream() const { return m_stream; }
    std::size_t heldBytes() const { return m_decoder->heldBytes() + m_input.capacity() + m_window.capacity(); }
    std::uint64_t start() const { return m_start; }
    std::uint64_t end() const { return m_start + m_window.size(); }
    std::span<const std::byte> from(std::uint64_t offset) const
    {
        return std::span(m_window).subspan(offset - m_start);
    }

    /// Decodes up to `count` more bytes. False at the end of the stream.
    bool advance(const ByteSource& encoded, std::size_t count)
    {
        Job::current().throwIfStopped();
        const std::size_t kept = std::min(m_window.size(), keptBytes);
        m_start = end() - kept;
        m_window.erase(m_window.begin(), m_window.end() - static_cast<std::ptrdiff_t>(kept));
        m_window.resize(kept + count);
        std::span<std::byte> space = std::span(m_window).subspan(kept);
        for (bool progressed = true; progressed && !space.empty();) {
            if (m_pending.empty()) {
                m_input.resize(std::min<std::uint64_t>({inputBytes, count + 1024, encoded.size() - m_consumed}));
                encoded.read(m_consumed, m_input);
                m_consumed += m_input.size();
                m_pending = m_input;
            }
            const std::size_t before = m_pending.size() + space.size();
            if (!m_decoder->decode(m_pending, space)) {
                throw corrupt(encoded, "is corrupt");
            }
            progressed = m_pending.size() + space.size() < before;
        }
        m_window.resize(m_window.size() - space.size());
        return m_window.size() > kept;
    }

private:
    std::uint64_t m_stream;
    std::unique_ptr<Decoder> m_decoder;
    std::vector<std::byte> m_input;
    std::span<const std::byte> m_pending;
    std::uint64_t m_consumed = 0;
    std::vector<std::byte> m_window;
    std::uint64_t m_start = 0;
};

/// Cursors between reads. All streams share it, so memory does not grow with their number.
class IdleCursors {
public:
    IdleCursors(std::size_t mostCursors, std::size_t mostBytes) : m_mostCursors(mostCursors), m_mostBytes(mostBytes) {}

    /// The one nearest before `offset`, or null.
    std::unique_ptr<Cursor> take(std::uint64_t stream, std::uint64_t offset)
    {
        const std::scoped_lock lock(m_mutex);
        auto best = m_cursors.end();
        for (auto cursor = m_cursors.begin(); cursor != m_cursors.end(); ++cursor) {
            if ((*cursor)->stream() == stream && (*cursor)->start() <= offset &&
                (best == m_cursors.end() || (*cursor)->start() > (*best)->start())) {
                best = cursor;
            }
        }
        if (best == m_cursors.end()) {
            return nullptr;
        }
        std::unique_ptr<Cursor> taken = std::move(*best);
        m_cursors.erase(best);
        m_bytes -= taken->heldBytes();
        return taken;
    }

    void keep(std::unique_ptr<Cursor> cursor)
    {
        const std::scoped_lock lock(m_mutex);
        m_bytes += cursor->heldBytes();
        m_cursors.push_back(std::move(cursor));
        while (m_cursors.size() > m_mostCursors || (m_cursors.size() > 1 && m_bytes > m_mostBytes)) {
            m_bytes -= m_cursors.front()->heldBytes();
            m_cursors.pop_front();
        }
    }

private:
    std::size_t m_mostCursors;
    std::size_t m_mostBytes;
    std::size_t m_bytes = 0;
    std::mutex m_mutex;
    std::list<std::unique_ptr<Cursor>> m_cursors; // oldest first
};

IdleCursors idleCursors(24, 32 << 20);
/// An array that was sharded by columns has a chunk in progress for each device, and each would start over if dropped.
IdleCursors unfinishedChunks(1024, 96 << 20);
std::atomic<std::uint64_t> streamCount = 0;

class DecodedBytes final : public ByteSource {
public:
    DecodedBytes(ByteSourcePtr encoded, StreamCoding encoding, std::optional<std::uint64_t> size,
                 std::uint64_t mostBytes)
        : m_encoded(std::move(encoded)), m_encoding(encoding), m_size(size ? *size : measure(mostBytes))
    {
    }

    const std::string& name() const override { return m_encoded->name(); }
    std::uint64_t size() const override { return m_size; }
    std::string stamp() const override { return m_encoded->stamp(); }
    void checkUnchanged() const override { m_encoded->checkUnchanged(); }
    std::uint64_t offsetInFile() const override { return m_encoded->offsetInFile(); }
    bool prefersSequential() const override { return true; }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        checkRange(*this, offset, out.size());
        std::unique_ptr<Cursor> cursor = unfinishedChunks.take(m_stream, offset);
        if (!cursor) {
            cursor = idleCursors.take(m_stream, offset);
        }
        if (!cursor) {
            cursor = std::make_unique<Cursor>(m_stream, m_encoding);
        }
        while (!out.empty()) {
            if (offset < cursor->end()) {
                const std::size_t count = std::min(out.size(), cursor->from(offset).size());
                std::copy_n(cursor->from(offset).begin(), count, out.begin());
                offset += count;
                out = out.subspan(count);
            } else if (!cursor->advance(*m_encoded, std::clamp<std::uint64_t>(offset + out.size() - cursor->end(),
                                                                              keptBytes, windowBytes))) {
                throw corrupt(*m_encoded, "ends too soon");
            }
        }
        const bool isUnfinishedChunk = m_encoding == StreamCoding::Zstandard && offset < m_size;
        (isUnfinishedChunk ? unfinishedChunks : idleCursors).keep(std::move(cursor));
    }

private:
    std::uint64_t measure(std::uint64_t mostBytes) const
    {
        auto cursor = std::make_unique<Cursor>(m_stream, m_encoding);
        while (cursor->advance(*m_encoded, std::clamp<std::uint64_t>(cursor->end(), keptBytes, windowBytes))) {
            if (cursor->end() > mostBytes) {
                throw corrupt(*m_encoded, "expands far beyond what it should hold");
            }
        }
        const std::uint64_t total = cursor->end();
        idleCursors.keep(std::move(cursor)); // A zip directory, which is read next, lies at the end.
        return total;
    }

    ByteSourcePtr m_encoded;
    StreamCoding m_encoding;
    std::uint64_t m_stream = ++streamCount;
    std::uint64_t m_size;
};

} // namespace

ByteSourcePtr decodedBytes(ByteSourcePtr encoded, StreamCoding encoding, std::optional<std::uint64_t> size,
                           std::uint64_t mostBytes)
{
    return std::make_shared<DecodedBytes>(std::move(encoded), encoding, size, mostBytes);
}

} // namespace wscope
