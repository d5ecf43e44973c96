#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace wscope {
namespace {

/// Stands before a non-finite number that travels through the parser as a string. U+FDD0 is reserved for such use.
constexpr std::string_view nonFiniteMark = "\uFDD0";

std::string fromUtf16(std::string_view bytes, bool bigEndian)
{
    std::string text;
    for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
        const unsigned unit = static_cast<unsigned char>(bytes[bigEndian ? i : i + 1]) * 256U +
                              static_cast<unsigned char>(bytes[bigEndian ? i + 1 : i]);
        // Valid JSON has other characters only inside strings, where an escape means the same.
        text += unit < 0x80 ? std::string(1, static_cast<char>(unit)) : fmt::format("\\u{:04x}", unit);
    }
    return text;
}

std::string withNonFiniteQuoted(std::string_view text)
{
    std::string result;
    result.reserve(text.size());
    bool inString = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        std::string_view word;
        if (inString && text[i] == '\\' && i + 1 < text.size()) {
            result += text[i++];
        } else if (const std::size_t comment = inString ? 0 : jsonCommentLength(text.substr(i)); comment > 0) {
            result += text.substr(i, comment - 1);
            i += comment - 1;
        } else if (text[i] == '"') {
            inString = !inString;
        } else if (!inString) {
            for (const std::string_view candidate : {"NaN", "Infinity", "-Infinity"}) {
                word = text.substr(i).starts_with(candidate) ? candidate : word;
            }
        }
        if (word.empty()) {
            result += text[i];
        } else {
            result += fmt::format("\"{}{}\"", nonFiniteMark, word);
            i += word.size() - 1;
        }
    }
    return result;
}

class Builder final : public nlohmann::json_sax<nlohmann::json> {
public:
    explicit Builder(std::string where) : m_where(std::move(where)) {}

    bool null() override { return add({}); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override { return add(value); }
    bool binary(binary_t&) override { return false; }
    bool start_object(std::size_t) override { return open(true); }
    bool start_array(std::size_t) override { return open(false); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool number_float(number_float_t value, const string_t& digits) override
    {
        return add(digits.find_first_not_of("-0123456789") == std::string::npos ? Value::bigInteger(digits) : value);
    }

    bool string(string_t& text) override
    {
        const auto number =
            text.starts_with(nonFiniteMark) ? parseNumber(text.substr(nonFiniteMark.size())) : std::nullopt;
        return add(number ? Value(*number) : Value(std::move(text)));
    }

    bool key(string_t& name) override
    {
        m_open.back().fields.emplace_back(std::move(name), Value());
        return true;
    }

    bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception& error) override
    {
        const std::string_view detail = error.what();
        throw Error(ErrorKind::Malformed, m_where,
                    fmt::format("not valid JSON ({})", printable(detail.substr(detail.find("] ") + 2, 200))),
                    "correct it, or copy it again");
    }

    Value result;

private:
    struct Container {
        bool isDict;
        Value::Items items;
        Value::Fields fields;
    };

    bool open(bool isDict)
    {
        if (m_open.size() >= limits::nestingDepth) {
            throw Error(ErrorKind::TooLarge, m_where,
                        fmt::format("JSON is nested more than {} deep", limits::nestingDepth),
                        "check that this is the right file");
        }
        m_open.push_back({.isDict = isDict});
        return true;
    }

    bool close()
    {
        Container done = std::move(m_open.back());
        m_open.pop_back();
        return add(done.isDict ? Value::dict(std::move(done.fields)) : Value::list(std::move(done.items)));
    }

    bool add(Value value)
    {
        if (m_open.empty()) {
            result = std::move(value);
        } else if (m_open.back().isDict) {
            m_open.back().fields.back().second = std::move(value);
        } else {
            m_open.back().items.push_back(std::move(value));
        }
        return true;
    }

    std::string m_where;
    std::vector<Container> m_open;
};

} // namespace

Value parseJson(std::string_view text, const std::string& where)
{
    std::string rewritten;
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        rewritten = fromUtf16(text.substr(2), text[0] == '\xFE');
        text = rewritten;
    }
    if (contains(text, "NaN") || contains(text, "Infinity")) {
        rewritten = withNonFiniteQuoted(text);
        text = rewritten;
    }
    Builder builder(where);
    nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, true, /*ignore_comments=*/true);
    return builder.result;
}

std::size_t jsonCommentLength(std::string_view text)
{
    if (text.starts_with("//")) {
        return std::min(text.find_first_of("\r\n"), text.size());
    }
    return text.starts_with("/*") ? std::min(text.find("*/", 2), text.size() - 2) + 2 : 0;
}

} // namespace wscope
