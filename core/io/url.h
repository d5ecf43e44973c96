#pragma once

#include <string>
#include <string_view>

namespace wscope {

/// Leaves a "%" that starts no escape as it is.
std::string percentDecoded(std::string_view text);
/// Escapes everything but letters, digits, "-._~" and the characters in `keep`.
std::string percentEncoded(std::string_view text, std::string_view keep = {});

} // namespace wscope
