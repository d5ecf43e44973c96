#include "core/base/json.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fmt/format.h>

namespace wscope {
namespace {

void appendValue(std::string& out, const Value& value, JsonStyle style, std::size_t depth);

void appendContainer(std::string& out, const Value& value, JsonStyle style, std::size_t depth)
{
    const std::size_t count = value.isDict() ? value.fields().size() : value.items().size();
    const auto breakLine = [&](std::size_t level) {
        if (style == JsonStyle::Python && count > 0) {
            out.append("\n").append(2 * level, ' ');
        }
    };
    out += value.isDict() ? '{' : '[';
    for (std::size_t i = 0; i < count; ++i) {
        if (i > 0) {
            out += style == JsonStyle::Python ? "," : ", ";
        }
        breakLine(depth + 1);
        if (value.isDict()) {
            appendJsonText(out, value.fields()[i].first);
            out += ": ";
        }
        appendValue(out, value.isDict() ? value.fields()[i].second : value.items()[i], style, depth + 1);
    }
    breakLine(depth);
    out += value.isDict() ? '}' : ']';
}

void appendValue(std::string& out, const Value& value, JsonStyle style, std::size_t depth)
{
    using enum Value::Kind;
    switch (value.kind()) {
    case None:
        out += "null";
        break;
    case Bool:
        out += value.isTrue() ? "true" : "false";
        break;
    case Integer:
    case BigInteger:
        out += value.display(std::string::npos);
        break;
    case Float:
        if (const double number = *value.number(); style == JsonStyle::Python && !std::isfinite(number)) {
            const char* infinity = number > 0 ? "Infinity" : "-Infinity";
            out += std::isnan(number) ? "NaN" : infinity;
        } else {
            appendJsonNumber(out, number);
        }
        break;
    case Text:
    case Foreign:
        appendJsonText(out, value.text());
        break;
    case Bytes:
        appendJsonText(out, value.display());
        break;
    case List:
    case Tuple:
    case Dict:
        appendContainer(out, value, style, depth);
        break;
    }
}

} // namespace

std::string toJson(const Value& value, JsonStyle style)
{
    std::string out;
    appendValue(out, value, style, 0);
    return style == JsonStyle::Python ? out + '\n' : out;
}

void appendJson(std::string& out, const Value& value)
{
    appendValue(out, value, JsonStyle::Strict, 0);
}

void appendJsonText(std::string& out, std::string_view text)
{
    out += '"';
    static constexpr auto needsCare = [] {
        std::array<bool, 256> table{};
        for (std::size_t c = 0; c < table.size(); ++c) {
            table[c] = c < ' ' || c >= 0x7F || c == '"' || c == '\\';
        }
        return table;
    }();
    if (std::ranges::none_of(text, [](char c) { return needsCare[static_cast<unsigned char>(c)]; })) {
        out += text;
    } else {
        std::string escaped;
        for (const char c : validUtf8(text)) {
            if (c == '"' || c == '\\') {
                escaped.append(1, '\\').append(1, c);
            } else if (c == '\n') {
                escaped += "\\n";
            } else if (static_cast<unsigned char>(c) < 0x20 || c == 0x7F) {
                escaped += fmt::format("\\u{:04x}", static_cast<int>(c));
            } else {
                escaped += c;
            }
        }
        // JSON is read on terminals too, and it spells the controls beyond ASCII as printable does.
        out += printable(escaped);
    }
    out += '"';
}

void appendJsonNumber(std::string& out, double number)
{
    if (!std::isfinite(number)) {
        out += "null";
        return;
    }
    std::array<char, 32> buffer{};
    const std::string_view digits(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
    out += digits;
    if (digits.find_first_of(".e") == std::string_view::npos) {
        out += ".0"; // so that it reads back as a float
    }
}

} // namespace wscope
