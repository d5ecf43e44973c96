#include "core/base/crc32c.h"

#include <array>
#include <bit>

namespace wscope {

std::uint32_t crc32c(std::string_view bytes)
{
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> entries{};
        for (std::uint32_t byte = 0; byte < entries.size(); ++byte) {
            entries[byte] = byte;
            for (int bit = 0; bit < 8; ++bit) {
                entries[byte] = (entries[byte] >> 1) ^ (entries[byte] % 2 * 0x82F63B78U);
            }
        }
        return entries;
    }();
    std::uint32_t crc = ~0U;
    for (const char byte : bytes) {
        crc = table[(crc ^ static_cast<std::uint8_t>(byte)) & 0xFFU] ^ (crc >> 8);
    }
    return ~crc;
}

std::uint32_t maskedCrc32c(std::string_view bytes)
{
    return std::rotr(crc32c(bytes), 15) + 0xA282EAD8U;
}

} // namespace wscope
