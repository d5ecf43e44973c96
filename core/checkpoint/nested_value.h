#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Puts flattened values back into their dicts and lists, and returns what lies under `stem`, the first part of
/// their keys.
Value nestedValueOf(std::string_view stem, const std::vector<PlainValue>& values);

} // namespace wscope
