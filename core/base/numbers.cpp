#include "core/base/numbers.h"

#include "core/base/text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <fmt/format.h>

namespace wscope {
namespace {

template <std::size_t N>
std::string inThousands(std::uint64_t amount, const std::array<const char*, N>& units)
{
    auto value = static_cast<double>(amount);
    std::size_t unit = 0;
    while (value >= 999.5 && unit + 1 < N) {
        value /= 1000;
        ++unit;
    }
    int decimals = 0;
    if (unit > 0 && value < 99.95) {
        decimals = value >= 9.995 ? 1 : 2;
    }
    return fmt::format("{:.{}f}{}", value, decimals, units[unit]);
}

template <typename T>
std::optional<T> parseWhole(std::string_view typed)
{
    std::string text = replaceAll(trim(typed), "−", "-");
    if (text.starts_with('+') && !text.starts_with("+-")) {
        text.erase(0, 1);
    }
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string nameOfNonFinite(double value)
{
    if (std::isnan(value)) {
        return "NaN";
    }
    return value > 0 ? "Inf" : "-Inf";
}

} // namespace

std::string formatBytes(std::uint64_t bytes)
{
    return inThousands(bytes, std::array{" B", " kB", " MB", " GB", " TB", " PB", " EB"});
}

std::string formatCount(std::uint64_t count)
{
    return inThousands(count, std::array{"", " k", " M", " B", " T"});
}

std::string formatInteger(std::uint64_t value)
{
    std::string text = std::to_string(value);
    for (auto end = std::ssize(text) - 3; end > 0; end -= 3) {
        text.insert(static_cast<std::size_t>(end), 1, ',');
    }
    return text;
}

std::string countOf(std::uint64_t count, std::string_view noun, std::string_view plural)
{
    if (count == 1) {
        return fmt::format("1 {}", noun);
    }
    return plural.empty() ? fmt::format("{} {}s", formatInteger(count), noun)
                          : fmt::format("{} {}", formatInteger(count), plural);
}

std::string formatNumber(double value, int digits)
{
    if (!std::isfinite(value)) {
        return nameOfNonFinite(value);
    }
    if (std::abs(value) >= std::pow(10.0, digits) - 0.5 && std::abs(value) < 1e6) {
        return fmt::format("{:.0f}", value);
    }
    const std::string text = fmt::format("{:.{}g}", value, digits);
    return replaceAll(replaceAll(replaceAll(text, "e-0", "e-"), "e+0", "e"), "e+", "e");
}

std::string formatExact(double value)
{
    return std::isfinite(value) ? fmt::format("{}", value) : nameOfNonFinite(value);
}

std::string formatShare(double fraction)
{
    if (fraction > 0 && fraction < 1e-4) {
        return "<0.01%";
    }
    if (fraction > 0.999 && fraction < 1) {
        return ">99.9%";
    }
    return formatNumber(fraction * 100, fraction < 0.01 ? 2 : 3) + "%";
}

std::string formatDuration(double seconds)
{
    const auto whole = static_cast<std::int64_t>(std::ceil(std::min(seconds, 1e9)));
    if (whole < 60) {
        return fmt::format("{} s", whole);
    }
    return whole < 3600 ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
                        : fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::optional<std::uint64_t> parseSize(std::string_view text)
{
    const std::string lower = toLower(trim(text));
    const std::size_t split = std::min(lower.find_first_not_of("0123456789."), lower.size());
    const std::optional<double> number = parseNumber(std::string_view(lower).substr(0, split));
    std::string_view unit = trim(std::string_view(lower).substr(split));
    if (unit.ends_with('b')) {
        unit.remove_suffix(1);
    }
    const bool binary = unit.size() == 2 && unit[1] == 'i';
    const std::size_t power = unit.empty() ? 0 : std::string_view("kmgtp").find(unit[0]) + 1;
    if (!number || (!unit.empty() && power == 0) || unit.size() > (binary ? 2U : 1U)) {
        return std::nullopt;
    }
    const double bytes = std::round(*number * std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(power)));
    return bytes < 0x1p63 ? std::optional(static_cast<std::uint64_t>(bytes)) : std::nullopt;
}

std::optional<double> parseNumber(std::string_view text)
{
    return parseWhole<double>(text);
}

std::optional<std::int64_t> parseInteger(std::string_view text)
{
    return parseWhole<std::int64_t>(text);
}

} // namespace wscope
