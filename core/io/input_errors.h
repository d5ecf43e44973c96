#pragma once

#include "core/base/error.h"

#include <cstdint>
#include <functional>
#include <optional>

/// The errors that every parser raises.
namespace wscope {

/// For content that contradicts its format.
Error malformed(const std::string& where, const std::string& cause);
/// For a file that asks for more than a limit allows. `what` names the unit: "bytes in a header".
Error pastLimit(const std::string& where, std::string_view what, std::uint64_t limit);
/// A name from a file, in quotes and safe to print.
std::string inQuotes(std::string_view name);

/// What `step` threw, unless that was a cancellation, a changed source or a limit, which no reader carries on from.
std::optional<Error> failureOf(const std::function<void()>& step);

} // namespace wscope
