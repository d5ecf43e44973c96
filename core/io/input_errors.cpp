#include "core/io/input_errors.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace wscope {

Error malformed(const std::string& where, const std::string& cause)
{
    return {ErrorKind::Malformed, where, cause, "the file is damaged, so copy, download or save it again"};
}

Error pastLimit(const std::string& where, std::string_view what, std::uint64_t limit)
{
    return {ErrorKind::TooLarge, where, fmt::format("it is past the limit of {} {}", formatInteger(limit), what),
            "check that the file is not damaged"};
}

std::string inQuotes(std::string_view name)
{
    constexpr std::size_t most = 300;
    return fmt::format("'{}{}'", printable(name.substr(0, most)), name.size() > most ? "…" : "");
}

std::optional<Error> failureOf(const std::function<void()>& step)
{
    try {
        step();
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Cancelled || error.kind() == ErrorKind::Changed ||
            error.kind() == ErrorKind::TooLarge) {
            throw;
        }
        return error;
    }
    return std::nullopt;
}

} // namespace wscope
