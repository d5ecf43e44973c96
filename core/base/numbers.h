#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wscope {

/// "23.1 MB", in powers of 1000.
std::string formatBytes(std::uint64_t bytes);
/// "1.10 B", "135 M", "768".
std::string formatCount(std::uint64_t count);
/// "1,234,567".
std::string formatInteger(std::uint64_t value);
/// "1 tensor", "1,204 tensors". `plural` defaults to the noun with an "s".
std::string countOf(std::uint64_t count, std::string_view noun, std::string_view plural = {});
/// Rounded to `digits` significant digits; "NaN", "Inf" and "-Inf" by name.
std::string formatNumber(double value, int digits = 4);
/// The shortest text that reads back as the same double.
std::string formatExact(double value);
/// "12.5%", with "<0.01%" and ">99.9%" so that rounding never claims none or all.
std::string formatShare(double fraction);
/// "4 s", "2 min 05 s", "1 h 20 min".
std::string formatDuration(double seconds);

/// Reads "5GB", "5 gb", "500MiB", "1.5G" or a bare number of bytes.
std::optional<std::uint64_t> parseSize(std::string_view text);
/// Reads the whole text as a number, whatever the locale; "nan", "inf" and a typographic minus too.
std::optional<double> parseNumber(std::string_view text);
std::optional<std::int64_t> parseInteger(std::string_view text);

} // namespace wscope
