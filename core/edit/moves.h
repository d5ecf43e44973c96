#pragma once

#include "core/edit/edit.h"

#include <span>

namespace wscope {

/// How many of the leading steps are renames of which none touches another's keys.
std::size_t independentMoves(std::span<const Edit> steps);

/// Makes such steps in one pass over the keys. Returns false, and changes nothing, if one by one they might give
/// another result or an error.
bool moveAtOnce(Checkpoint& checkpoint, std::span<const Edit> moves);

} // namespace wscope
