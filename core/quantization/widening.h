#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Puts a plain tensor of these elements in a quantized weight's place, under its logical key.
void replaceWithDecoded(Tensor& weight, SourcePtr elements);

/// Removes the companions that have lost their weight. If no quantized weight is left, the declaration goes too.
/// Returns the former position of each tensor that remains.
std::vector<std::size_t> removeSpentCompanions(Checkpoint& checkpoint);

/// Throws unless each quantized weight that could be decoded here can also be decoded by whoever loads these keys
/// with this declaration, and in the same way.
void requireWholeGroups(const Checkpoint& checkpoint);

} // namespace wscope
