#pragma once

#include <cstdint>
#include <string_view>

namespace wscope {

/// The Castagnoli checksum, which zlib and libdeflate lack.
std::uint32_t crc32c(std::string_view bytes);
/// The same, rotated and shifted as LevelDB and TensorFlow store it.
std::uint32_t maskedCrc32c(std::string_view bytes);

} // namespace wscope
