#pragma once

#include <memory>
#include <span>
#include <string>

namespace wscope {

enum class StreamCoding {
    Deflate,
    Zstandard,
    Latin1AsUtf8, // how pickle protocol 2 writes bytes: one code point for each
    // Protobuf's numbers, of which the low bytes are kept.
    VarintsAs8Bits,
    VarintsAs16Bits,
    VarintsAs32Bits,
    VarintsAs64Bits,
};

/// The state of one pass over an encoded stream.
class Decoder {
public:
    virtual ~Decoder() = default;
    /// Decodes what it can, and moves both spans past what it used. False if the stream is corrupt.
    virtual bool decode(std::span<const std::byte>& in, std::span<std::byte>& out) = 0;
    /// The memory that it holds, where that is much.
    virtual std::size_t heldBytes() const { return 0; }
};

std::unique_ptr<Decoder> makeDecoder(StreamCoding encoding);

} // namespace wscope
