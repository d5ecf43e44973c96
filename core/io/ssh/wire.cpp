#include "core/io/ssh/wire.h"

#include <bit>
#include <cmath>

namespace wscope::wire {

void require(bool holds)
{
    if (!holds) {
        throw Error(ErrorKind::Malformed, "", "the wscope at the other end sent a message that makes no sense",
                    "use the same version on both machines");
    }
}

void Writer::number(std::uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        bytes.push_back(static_cast<char>(value | 0x80));
    }
    bytes.push_back(static_cast<char>(value));
}

void Writer::text(std::string_view value)
{
    number(value.size());
    bytes += value;
}

// An absent item of a few bytes may take hundreds in memory, so the budget is generous but has a top.
Reader::Reader(std::string_view bytes)
    : m_rest(bytes), m_budget(std::min<std::uint64_t>(256 * bytes.size(), std::uint64_t{2} << 30))
{
}

std::uint64_t Reader::number()
{
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        require(!m_rest.empty() && shift < 64);
        const auto byte = static_cast<std::uint8_t>(m_rest.front());
        m_rest.remove_prefix(1);
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) {
            return value;
        }
    }
}

std::string_view Reader::text()
{
    const std::size_t size = count(1);
    const std::string_view taken = m_rest.substr(0, size);
    m_rest.remove_prefix(size);
    return taken;
}

std::size_t Reader::count(std::size_t itemSize)
{
    const std::uint64_t items = number();
    require(items <= m_rest.size() && items * itemSize <= m_budget);
    m_budget -= items * itemSize;
    return items;
}

// The bytes are reversed, which makes the zeros at the end of a float32 or a bfloat16 cost nothing.
void putFloat(Writer& out, double value)
{
    out.number(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
}

double takeFloat(Reader& in)
{
    return std::bit_cast<double>(__builtin_bswap64(in.number()));
}

void Codec<Wide>::write(Writer& out, Wide value)
{
    put(out, static_cast<std::int16_t>(value.scale()));
    put(out, value.digits());
}

Wide Codec<Wide>::read(Reader& in)
{
    const auto scale = take<std::int16_t>(in);
    return {take<double>(in), scale};
}

void Codec<Error>::write(Writer& out, const Error& error)
{
    put(out, error.kind());
    put(out, std::array{error.where(), error.cause(), error.remedy()});
}

Error Codec<Error>::read(Reader& in)
{
    const auto kind = take<ErrorKind>(in);
    const auto [where, cause, remedy] = take<std::array<std::string, 3>>(in);
    return {kind, where, cause, remedy};
}

} // namespace wscope::wire
