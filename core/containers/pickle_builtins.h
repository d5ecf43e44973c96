#pragma once

#include "core/containers/pickle_arena.h"

/// What the interpreter knows of Python's own types and literals.
namespace wscope::pickle {

/// The name in Python 3, which protocol 2 does not use.
std::string globalName(std::string_view module, std::string_view name);
/// Plain data for the calls that only build a container or bytes, and otherwise an Object that records the call.
Ref reduce(Arena& arena, Ref callable, Ref arguments);

/// From little-endian two's complement.
Ref integerFromBytes(Arena& arena, std::string_view bytes);
/// Protocol 0's quoted str and its raw-unicode-escape text.
std::string unescapedString(std::string_view line);
std::string unescapedUnicode(std::string_view line);

} // namespace wscope::pickle
