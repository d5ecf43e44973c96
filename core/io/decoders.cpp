#include "core/io/decoders.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

namespace wscope {
namespace {

class Inflater final : public Decoder {
public:
    Inflater()
    {
        if (inflateInit2(&m_stream, -MAX_WBITS) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    ~Inflater() override { inflateEnd(&m_stream); }
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;

    bool decode(std::span<const std::byte>& in, std::span<std::byte>& out) override
    {
        m_stream.next_in = reinterpret_cast<const Bytef*>(in.data());
        m_stream.avail_in = static_cast<uInt>(in.size());
        m_stream.next_out = reinterpret_cast<Bytef*>(out.data());
        m_stream.avail_out = static_cast<uInt>(out.size());
        const int status = inflate(&m_stream, Z_NO_FLUSH);
        in = in.last(m_stream.avail_in);
        out = out.last(m_stream.avail_out);
        return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
    }

private:
    z_stream m_stream{};
};

class ZstandardDecoder final : public Decoder {
public:
    ZstandardDecoder()
    {
        if (!m_context) {
            throw std::bad_alloc();
        }
    }

    bool decode(std::span<const std::byte>& in, std::span<std::byte>& out) override
    {
        ZSTD_inBuffer input{in.data(), in.size(), 0};
        ZSTD_outBuffer output{out.data(), out.size(), 0};
        const std::size_t status = ZSTD_decompressStream(m_context.get(), &output, &input);
        in = in.subspan(input.pos);
        out = out.subspan(output.pos);
        return ZSTD_isError(status) == 0;
    }

    std::size_t heldBytes() const override { return ZSTD_sizeof_DCtx(m_context.get()); }

private:
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> m_context{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Latin1Decoder final : public Decoder {
public:
    bool decode(std::span<const std::byte>& in, std::span<std::byte>& out) override
    {
        std::size_t used = 0;
        std::size_t made = 0;
        for (; used < in.size() && made < out.size(); ++used) {
            const auto byte = std::to_integer<unsigned>(in[used]);
            if (m_lead == 0 && (byte == 0xC2 || byte == 0xC3)) {
                m_lead = byte;
            } else if (m_lead == 0 ? byte < 0x80 : (byte & 0xC0U) == 0x80) {
                out[made++] = static_cast<std::byte>(m_lead == 0 ? byte : (m_lead << 6U) | (byte & 0x3FU));
                m_lead = 0;
            } else {
                return false;
            }
        }
        in = in.subspan(used);
        out = out.subspan(made);
        return true;
    }

private:
    unsigned m_lead = 0;
};

class VarintDecoder final : public Decoder {
public:
    explicit VarintDecoder(unsigned width) : m_width(width) {}

    bool decode(std::span<const std::byte>& in, std::span<std::byte>& out) override
    {
        std::size_t used = 0;
        std::size_t made = 0;
        while (made < out.size() && (m_unwritten > 0 || used < in.size())) {
            if (m_unwritten > 0) {
                out[made++] = static_cast<std::byte>(m_value & 0xFFU);
                m_value = --m_unwritten > 0 ? m_value >> 8U : 0;
                continue;
            }
            if (m_shift >= 64) {
                return false;
            }
            const auto byte = std::to_integer<std::uint64_t>(in[used++]);
            m_value |= (byte & 0x7FU) << m_shift;
            m_shift = byte < 0x80 ? 0 : m_shift + 7;
            m_unwritten = byte < 0x80 ? m_width : 0;
        }
        in = in.subspan(used);
        out = out.subspan(made);
        return true;
    }

private:
    unsigned m_width;
    std::uint64_t m_value = 0;
    unsigned m_shift = 0;
    unsigned m_unwritten = 0; // bytes of a finished number
};

} // namespace

std::unique_ptr<Decoder> makeDecoder(StreamCoding encoding)
{
    switch (encoding) {
    case StreamCoding::Deflate:
        return std::make_unique<Inflater>();
    case StreamCoding::Zstandard:
        return std::make_unique<ZstandardDecoder>();
    case StreamCoding::VarintsAs8Bits:
        return std::make_unique<VarintDecoder>(1);
    case StreamCoding::VarintsAs16Bits:
        return std::make_unique<VarintDecoder>(2);
    case StreamCoding::VarintsAs32Bits:
        return std::make_unique<VarintDecoder>(4);
    case StreamCoding::VarintsAs64Bits:
        return std::make_unique<VarintDecoder>(8);
    default:
        return std::make_unique<Latin1Decoder>();
    }
}

} // namespace wscope
