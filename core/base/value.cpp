#include "core/base/value.h"

#include "core/base/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>

namespace wscope {
namespace {

void appendDisplay(const Value& value, std::size_t most, std::string& out)
{
    using enum Value::Kind;
    const char* separator = "";
    const auto appendChild = [&](const std::string& label, const Value& child) {
        if (out.size() <= most) {
            out += std::exchange(separator, ", ") + label;
            appendDisplay(child, most, out);
        }
    };
    switch (value.kind()) {
    case None:
        out += "None";
        break;
    case Bool:
        out += value.isTrue() ? "True" : "False";
        break;
    case Integer:
        out += std::to_string(*value.integer());
        break;
    case Float: {
        const std::string digits = formatExact(*value.number());
        out += digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
        break;
    }
    case Text:
        out += '"' + value.text().substr(0, most) + '"';
        break;
    case Bytes:
        out += "<" + countOf(value.text().size(), "byte") + ">";
        break;
    case BigInteger:
    case Foreign:
        out += value.text();
        break;
    case List:
    case Tuple:
        out += value.kind() == List ? '[' : '(';
        for (const Value& item : value.items().first(std::min(value.items().size(), most))) {
            appendChild("", item);
        }
        out += value.kind() == List ? ']' : ')';
        break;
    case Dict:
        out += '{';
        for (const auto& [name, field] : value.fields()) {
            appendChild('"' + name + "\": ", field);
        }
        out += '}';
        break;
    }
}

} // namespace

Value Value::bigInteger(std::string digits)
{
    return {Kind::BigInteger, std::move(digits)};
}

Value Value::bytes(std::string data)
{
    return {Kind::Bytes, std::move(data)};
}

Value Value::foreign(std::string description)
{
    return {Kind::Foreign, std::move(description)};
}

Value Value::list(Items items)
{
    Value value(Kind::List, {});
    value.m_children = std::make_shared<const Items>(std::move(items));
    return value;
}

Value Value::tuple(Items items)
{
    Value value = list(std::move(items));
    value.m_kind = Kind::Tuple;
    return value;
}

Value Value::dict(Fields fields)
{
    Value value(Kind::Dict, {});
    value.m_children = std::make_shared<const Fields>(std::move(fields));
    return value;
}

std::optional<std::int64_t> Value::integer() const
{
    return m_kind == Kind::Integer ? std::optional(m_integer) : std::nullopt;
}

std::optional<std::uint64_t> Value::unsignedInteger() const
{
    if (m_kind == Kind::Integer && m_integer >= 0) {
        return m_integer;
    }
    std::uint64_t value = 0;
    const bool fits = m_kind == Kind::BigInteger &&
                      std::from_chars(m_text.data(), m_text.data() + m_text.size(), value).ec == std::errc();
    return fits ? std::optional(value) : std::nullopt;
}

std::optional<double> Value::number() const
{
    switch (m_kind) {
    case Kind::Integer:
        return static_cast<double>(m_integer);
    case Kind::Float:
        return m_float;
    case Kind::BigInteger:
        return parseNumber(m_text);
    default:
        return std::nullopt;
    }
}

std::span<const Value> Value::items() const
{
    return isSequence() ? std::span(*static_cast<const Items*>(m_children.get())) : std::span<const Value>();
}

std::span<const Value::Fields::value_type> Value::fields() const
{
    return isDict() ? std::span(*static_cast<const Fields*>(m_children.get())) : std::span<const Fields::value_type>();
}

const Value* Value::find(std::string_view name) const
{
    const auto all = fields();
    const auto found = std::find_if(all.rbegin(), all.rend(), [&](const auto& field) { return field.first == name; });
    return found == all.rend() ? nullptr : &found->second;
}

const Value& Value::operator[](std::string_view name) const
{
    static const Value none;
    const Value* found = find(name);
    return found != nullptr ? *found : none;
}

Value Value::with(std::string_view name, Value value) const
{
    Fields changed(fields().begin(), fields().end());
    const auto found =
        std::find_if(changed.rbegin(), changed.rend(), [&](const auto& field) { return field.first == name; });
    if (found == changed.rend()) {
        changed.emplace_back(name, std::move(value));
    } else {
        found->second = std::move(value);
    }
    return dict(std::move(changed));
}

Value Value::without(std::string_view name) const
{
    Fields changed(fields().begin(), fields().end());
    std::erase_if(changed, [&](const auto& field) { return field.first == name; });
    return dict(std::move(changed));
}

std::string Value::display(std::size_t most) const
{
    std::string out;
    if (isText()) {
        out = m_text;
    } else {
        appendDisplay(*this, most, out);
    }
    if (out.size() <= most) {
        return out;
    }
    while (most > 0 && (out[most] & 0xC0) == 0x80) { // Never cut inside a UTF-8 character.
        --most;
    }
    return out.substr(0, most) + "…";
}

std::string_view Value::typeName() const
{
    constexpr std::array names{"None",  "bool", "int",   "int",  "float", "str",
                               "bytes", "list", "tuple", "dict", "object"};
    return names[static_cast<std::size_t>(m_kind)];
}

bool Value::operator==(const Value& other) const
{
    if (m_kind != other.m_kind) {
        return false;
    }
    if (m_kind == Kind::Float) {
        return m_float == other.m_float || (std::isnan(m_float) && std::isnan(other.m_float));
    }
    return m_integer == other.m_integer && m_text == other.m_text && std::ranges::equal(items(), other.items()) &&
           std::ranges::equal(fields(), other.fields());
}

} // namespace wscope
