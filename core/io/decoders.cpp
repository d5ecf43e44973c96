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

} // namespace

std::unique_ptr<Decoder> makeDecoder(StreamCoding encoding)
{
    if (encoding == StreamCoding::Deflate) {
        return std::make_unique<Inflater>();
    }
    if (encoding == StreamCoding::Zstandard) {
        return std::make_unique<ZstandardDecoder>();
    }
    return std::make_unique<Latin1Decoder>();
}

} // namespace wscope
