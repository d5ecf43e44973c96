#include "core/io/blosc_bytes.h"

#include "core/io/endian.h"
#include "core/io/input_errors.h"

#include <algorithm>
#include <atomic>
#include <blosc.h>

namespace wscope {
namespace {

constexpr std::uint32_t headerBytes = BLOSC_MIN_HEADER_LENGTH;
constexpr std::uint32_t largestBlock = 64 << 20;

struct Block {
    std::uint64_t owner = 0;
    std::uint64_t start = 0;
    std::string bytes;
};

std::atomic<std::uint64_t> ownerCount = 0;

class BloscBytes final : public ByteSource {
public:
    BloscBytes(ByteSourcePtr encoded, std::uint64_t size) : m_encoded(std::move(encoded)), m_size(size) {}

    const std::string& name() const override { return m_encoded->name(); }
    std::uint64_t size() const override { return m_size; }
    std::string stamp() const override { return m_encoded->stamp(); }
    void checkUnchanged() const override { m_encoded->checkUnchanged(); }
    std::uint64_t offsetInFile() const override { return m_encoded->offsetInFile(); }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        checkRange(*this, offset, out.size());
        const std::string header = readString(*m_encoded, 0, headerBytes);
        if (loadLittle<std::uint32_t>(&header[4]) != m_size) {
            throw malformed(name(), "a Blosc chunk has another size than its array says");
        }
        if ((header[2] & BLOSC_MEMCPYED) != 0) {
            m_encoded->read(headerBytes + offset, out);
            return;
        }
        thread_local Block last;
        while (!out.empty()) {
            if (last.owner != m_owner || offset < last.start || offset - last.start >= last.bytes.size()) {
                last = blockAt(offset, header);
            }
            const auto held = std::as_bytes(std::span(last.bytes)).subspan(offset - last.start);
            const std::size_t count = std::min(out.size(), held.size());
            std::copy_n(held.begin(), count, out.begin());
            offset += count;
            out = out.subspan(count);
        }
    }

private:
    /// The library wants a whole buffer in memory, so it is given one that holds only this block.
    Block blockAt(std::uint64_t offset, const std::string& header) const
    {
        const auto blockBytes = loadLittle<std::uint32_t>(&header[8]);
        if (blockBytes == 0 || blockBytes > largestBlock) {
            throw pastLimit(name(), "bytes in a Blosc block", largestBlock);
        }
        const std::uint64_t number = offset / blockBytes;
        const auto length =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(blockBytes, m_size - number * blockBytes));
        const auto place = loadLittle<std::uint32_t>(readString(*m_encoded, headerBytes + 4 * number, 4).data());
        checkRange(*m_encoded, place, 1);
        // A block is stored in at most 255 parts, each after its length and no larger than its content.
        const auto stored =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(length + 1024, m_encoded->size() - place));

        std::string buffer = header.substr(0, 4);
        for (const std::uint32_t field : {length, blockBytes, headerBytes + 4 + stored, headerBytes + 4}) {
            appendLittle<std::uint32_t>(buffer, field);
        }
        buffer += readString(*m_encoded, place, stored);
        Block block{m_owner, number * blockBytes, std::string(blockBytes, '\0')};
        if (blosc_decompress_ctx(buffer.data(), block.bytes.data(), blockBytes, 1) != static_cast<int>(length)) {
            throw malformed(name(), "its compressed data is corrupt");
        }
        block.bytes.resize(length);
        return block;
    }

    ByteSourcePtr m_encoded;
    std::uint64_t m_size;
    std::uint64_t m_owner = ++ownerCount;
};

} // namespace

ByteSourcePtr bloscBytes(ByteSourcePtr encoded, std::uint64_t size)
{
    return std::make_shared<BloscBytes>(std::move(encoded), size);
}

} // namespace wscope
