#pragma once

#include "core/io/byte_source.h"
#include "core/io/decoders.h"

#include <optional>

namespace wscope {

/// The content of an encoded stream, in bounded memory. Reading on from an earlier read is fast, and going back
/// decodes from the start. Without a `size`, the stream is decoded once to measure it, and may hold `mostBytes`.
ByteSourcePtr decodedBytes(ByteSourcePtr encoded, StreamCoding encoding, std::optional<std::uint64_t> size,
                           std::uint64_t mostBytes = UINT64_MAX);

} // namespace wscope
