#include "core/base/text.h"

#include <algorithm>
#include <bit>
#include <fmt/format.h>

namespace wscope {
namespace {

bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

/// Removes the leading digits from `text`, and returns them without leading zeros.
std::string_view takeNumber(std::string_view& text)
{
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, isDigit) - text.begin());
    std::string_view number = text.substr(0, length);
    text.remove_prefix(length);
    number.remove_prefix(std::min(number.find_first_not_of('0'), length));
    return number;
}

struct CodePoint {
    char32_t value = 0;
    std::size_t bytes = 0; // 0 if the text does not start with valid UTF-8
};

CodePoint firstCodePoint(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) {
        return {lead, 1};
    }
    const std::size_t bytes = std::clamp(std::countl_one(static_cast<unsigned char>(lead)), 2, 4);
    if (lead < 0xC2 || lead > 0xF4 || text.size() < bytes) {
        return {};
    }
    char32_t value = lead & (0x7FU >> bytes);
    for (const char c : text.substr(1, bytes - 1)) {
        if ((c & 0xC0) != 0x80) {
            return {};
        }
        value = value << 6U | (c & 0x3FU);
    }
    const bool overlong = (bytes == 3 && value < 0x800) || (bytes == 4 && value < 0x10000);
    return overlong || value > 0x10FFFF || (value >= 0xD800 && value < 0xE000) ? CodePoint{} : CodePoint{value, bytes};
}

bool steersTheDisplay(char32_t c)
{
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

} // namespace

std::string_view trim(std::string_view text)
{
    constexpr std::string_view space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string toLower(std::string_view text)
{
    std::string lower(text);
    for (char& c : lower) {
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    return lower;
}

std::string replaceAll(std::string_view text, std::string_view from, std::string_view to)
{
    std::string result;
    for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    for (std::size_t at = 0; (at = text.find(separator)) != std::string_view::npos;) {
        parts.push_back(text.substr(0, at));
        text.remove_prefix(at + 1);
    }
    parts.push_back(text);
    return parts;
}

bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

bool isDigits(std::string_view text)
{
    return !text.empty() && std::ranges::all_of(text, isDigit);
}

bool naturalLess(std::string_view a, std::string_view b)
{
    // Keys share long prefixes, so skip to the start of the number in which they first differ.
    auto shared = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
    while (shared > 0 && isDigit(a[shared - 1])) {
        --shared;
    }
    std::string_view left = a.substr(shared);
    std::string_view right = b.substr(shared);
    while (!left.empty() && !right.empty()) {
        if (isDigit(left[0]) && isDigit(right[0])) {
            const std::string_view x = takeNumber(left);
            const std::string_view y = takeNumber(right);
            if (x != y) {
                return x.size() != y.size() ? x.size() < y.size() : x < y;
            }
        } else if (left[0] != right[0]) {
            return static_cast<unsigned char>(left[0]) < static_cast<unsigned char>(right[0]);
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.empty() && right.empty() ? a < b : left.empty();
}

std::string listOf(std::span<const std::string> items, std::size_t most)
{
    const std::size_t shown = std::min(most, items.size());
    std::string text;
    for (std::size_t i = 0; i < shown; ++i) {
        if (i > 0) {
            text += i + 1 == items.size() ? " and " : ", ";
        }
        text += items[i];
    }
    return shown < items.size() ? fmt::format("{} and {} more", text, items.size() - shown) : text;
}

std::string validUtf8(std::string_view text)
{
    std::string result;
    while (!text.empty()) {
        const CodePoint point = firstCodePoint(text);
        result += point.bytes == 0 ? "\uFFFD" : text.substr(0, point.bytes);
        text.remove_prefix(std::max<std::size_t>(point.bytes, 1));
    }
    return result;
}

std::string printable(std::string_view text)
{
    std::string result;
    while (!text.empty()) {
        const CodePoint point = firstCodePoint(text);
        if (point.bytes != 0 && !steersTheDisplay(point.value)) {
            result += text.substr(0, point.bytes);
        } else if (text[0] == '\n' || text[0] == '\t') {
            result += text[0] == '\n' ? "\\n" : "\\t";
        } else if (point.bytes <= 1) {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        } else {
            result += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(point.value));
        }
        text.remove_prefix(std::max<std::size_t>(point.bytes, 1));
    }
    return result;
}

std::string escapeHtml(std::string_view text)
{
    std::string result;
    for (const char c : validUtf8(text)) {
        if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
            result += c;
        } else {
            result += fmt::format("&#{};", static_cast<int>(c));
        }
    }
    return result;
}

std::string csvText(std::string_view text)
{
    const bool formula = !text.empty() && std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos;
    std::string cell = (formula ? "'" : "") + validUtf8(text);
    if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) {
        return cell;
    }
    return '"' + replaceAll(cell, "\"", "\"\"") + '"';
}

std::string shellWord(std::string_view text)
{
    constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@%+,=";
    if (!text.empty() && text.find_first_not_of(safe) == std::string_view::npos) {
        return std::string(text);
    }
    if (printable(text) != text) {
        // Pasted as they are, control characters would steer the terminal.
        std::string word = "$'";
        for (const char letter : text) {
            const bool isPlain = letter >= ' ' && letter <= '~' && letter != '\'' && letter != '\\';
            word += isPlain ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
        }
        return word + "'";
    }
    return "'" + replaceAll(text, "'", "'\\''") + "'";
}

} // namespace wscope
