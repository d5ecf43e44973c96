#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Puts flattened values back into their dicts and lists, and returns what lies under `stem`, the first part of
/// their keys.
Value nestedValueOf(std::string_view stem, const std::vector<PlainValue>& values);
/// The content of a JSON side file, such as "config", with any edits. None if there is no such file.
Value sideFileOf(const Checkpoint& checkpoint, std::string_view stem);

} // namespace wscope
