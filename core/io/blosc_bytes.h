#pragma once

#include "core/io/byte_source.h"

namespace wscope {

/// The `size` bytes that a Blosc buffer holds, decoded one block at a time. It costs no read until it is used.
ByteSourcePtr bloscBytes(ByteSourcePtr encoded, std::uint64_t size);

} // namespace wscope
