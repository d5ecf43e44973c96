#include "core/containers/pickle_writer.h"

#include "core/base/text.h"
#include "core/io/endian.h"

#include <fmt/format.h>
#include <utility>

namespace wscope::pickle {

Writer::Writer()
{
    op(Op::Proto);
    m_out += '\2';
}

void Writer::integer(std::int64_t value)
{
    if (std::in_range<std::uint8_t>(value)) {
        op(Op::BinInt1);
        appendLittle<std::uint8_t>(m_out, value);
    } else if (std::in_range<std::int32_t>(value)) {
        op(Op::BinInt);
        appendLittle<std::int32_t>(m_out, value);
    } else {
        op(Op::Long1);
        appendLittle<std::uint8_t>(m_out, sizeof value);
        appendLittle<std::int64_t>(m_out, value);
    }
}

void Writer::bigInteger(std::string_view digits)
{
    const bool negative = digits.starts_with('-');
    std::string number(1, '\0'); // little-endian two's complement, whose last byte is kept free for the sign
    for (const char digit : digits.substr(negative ? 1 : 0)) {
        int carry = negative ? '0' - digit : digit - '0';
        number += number.back();
        for (char& byte : number) {
            carry += 10 * static_cast<unsigned char>(byte);
            byte = static_cast<char>(carry);
            carry >>= 8;
        }
        if (number[number.size() - 2] == number.back()) {
            number.pop_back();
        }
    }
    const bool isShort = number.size() <= UINT8_MAX;
    op(isShort ? Op::Long1 : Op::Long4);
    (isShort ? appendLittle<std::uint8_t>(m_out, number.size()) : appendLittle<std::uint32_t>(m_out, number.size()));
    m_out += number;
}

void Writer::text(std::string_view value)
{
    const std::string valid = validUtf8(value);
    op(Op::BinUnicode);
    appendLittle<std::uint32_t>(m_out, valid.size());
    m_out += valid;
}

void Writer::bytes(std::string_view data)
{
    std::string codePoints;
    for (const char c : data) {
        const auto byte = static_cast<unsigned char>(c);
        if (byte >= 0x80) {
            codePoints += static_cast<char>(0xC0U | (byte >> 6U));
        }
        codePoints += static_cast<char>(byte >= 0x80 ? byte & 0xBFU : byte);
    }
    call("_codecs", "encode", [&] {
        text(codePoints);
        text("latin1");
    });
}

void Writer::value(const Value& plain)
{
    const auto items = [&] { std::ranges::for_each(plain.items(), [&](const Value& item) { value(item); }); };
    switch (plain.kind()) {
    case Value::Kind::None:
    case Value::Kind::Foreign:
        op(Op::None);
        break;
    case Value::Kind::Bool:
        op(plain.isTrue() ? Op::NewTrue : Op::NewFalse);
        break;
    case Value::Kind::Integer:
        integer(*plain.integer());
        break;
    case Value::Kind::BigInteger:
        bigInteger(plain.text());
        break;
    case Value::Kind::Float:
        op(Op::BinFloat);
        appendLittle<std::uint64_t>(m_out, byteSwapped(std::bit_cast<std::uint64_t>(*plain.number())));
        break;
    case Value::Kind::Text:
        text(plain.text());
        break;
    case Value::Kind::Bytes:
        bytes(plain.text());
        break;
    case Value::Kind::List:
        list(items);
        break;
    case Value::Kind::Tuple:
        tuple(items);
        break;
    case Value::Kind::Dict:
        dict([&] {
            for (const auto& [name, field] : plain.fields()) {
                text(name);
                value(field);
            }
        });
        break;
    }
}

void Writer::counts(std::span<const std::uint64_t> values)
{
    tuple([&] {
        std::ranges::for_each(values, [&](std::uint64_t count) { integer(static_cast<std::int64_t>(count)); });
    });
}

void Writer::global(std::string_view module, std::string_view name)
{
    const auto [place, isNew] = m_globals.try_emplace(fmt::format("{}\n{}\n", module, name), m_globals.size());
    if (isNew) {
        op(Op::Global);
        m_out += place->first;
    }
    op(isNew ? Op::LongBinPut : Op::LongBinGet);
    appendLittle<std::uint32_t>(m_out, place->second);
}

void Writer::tuple(const Body& items)
{
    op(Op::Mark);
    items();
    op(Op::Tuple);
}

void Writer::fill(Op empty, Op add, const Body& body)
{
    op(empty);
    op(Op::Mark);
    body();
    op(add);
}

void Writer::list(const Body& items)
{
    fill(Op::EmptyList, Op::Appends, items);
}

void Writer::dict(const Body& entries)
{
    fill(Op::EmptyDict, Op::SetItems, entries);
}

void Writer::call(std::string_view module, std::string_view name, const Body& arguments)
{
    global(module, name);
    tuple(arguments);
    op(Op::Reduce);
}

void Writer::instance(std::string_view module, std::string_view name, const Body& state)
{
    global(module, name);
    op(Op::EmptyTuple);
    op(Op::NewObj);
    if (state) {
        state();
        op(Op::Build);
    }
}

std::string Writer::finish() &&
{
    op(Op::Stop);
    return std::move(m_out);
}

} // namespace wscope::pickle
