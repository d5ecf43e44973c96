#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wscope {

std::string_view trim(std::string_view text);
/// ASCII only, whatever the locale.
std::string toLower(std::string_view text);
std::string replaceAll(std::string_view text, std::string_view from, std::string_view to);
std::vector<std::string_view> split(std::string_view text, char separator);
bool contains(std::string_view text, std::string_view part);
/// Not empty, and only decimal digits.
bool isDigits(std::string_view text);
/// Orders runs of digits by value, so that 2 comes before 10. Distinct texts never tie.
bool naturalLess(std::string_view a, std::string_view b);
/// "a, b, c and 4 more".
std::string listOf(std::span<const std::string> items, std::size_t most = 3);

/// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string validUtf8(std::string_view text);
/// For one line of a terminal or label: control and direction-changing characters become visible escapes.
std::string printable(std::string_view text);
std::string escapeHtml(std::string_view text);
/// One CSV cell holding text. What a spreadsheet would run as a formula gets a leading apostrophe.
std::string csvText(std::string_view text);
/// One word of a POSIX shell command, quoted only if it must be.
std::string shellWord(std::string_view text);

} // namespace wscope
