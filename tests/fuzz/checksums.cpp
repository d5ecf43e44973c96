#include "tests/fuzz/checksums.h"

#include "core/base/crc32c.h"
#include "core/containers/protobuf.h"

namespace wscope::fuzz {

std::string withOcdbtChecksums(std::string bytes)
{
    constexpr std::size_t shortest = 18;
    for (std::size_t at = 0; at + shortest <= bytes.size(); ++at) {
        const auto size = loadLittle<std::uint64_t>(&bytes[at + 4]);
        if (bytes.compare(at, 2, "\x0C\xDB") == 0 && size >= shortest && size <= bytes.size() - at) {
            const std::uint32_t checksum = crc32c(std::string_view(bytes).substr(at, size - 4));
            std::memcpy(&bytes[at + size - 4], &checksum, 4);
        }
    }
    return bytes;
}

std::string withTableChecksums(std::string bytes)
{
    constexpr std::size_t footerBytes = 48;
    if (bytes.size() < footerBytes) {
        return bytes;
    }
    const ByteSourcePtr footer = bytesInMemory("input", bytes.substr(bytes.size() - footerBytes));
    ByteReader reader(*footer);
    const auto next = [&] { return protobuf::readVarint(reader, "input"); };
    const auto mend = [&](std::uint64_t offset, std::uint64_t size) {
        if (offset < bytes.size() && size < bytes.size() && offset + size + 5 <= bytes.size()) {
            const std::uint32_t checksum = maskedCrc32c(std::string_view(bytes).substr(offset, size + 1));
            std::memcpy(&bytes[offset + size + 1], &checksum, 4);
        }
    };
    mend(0, next() - 5); // The data ends where the filters start.
    next();
    const std::uint64_t index = next();
    mend(index, next());
    return bytes;
}

} // namespace wscope::fuzz
