#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// The routed experts of each layer; 0 if there are none.
std::uint64_t expertCountOf(const Checkpoint& checkpoint);

/// The rows of the token embedding; 0 if there is none.
std::uint64_t vocabularySizeOf(const Checkpoint& checkpoint);

} // namespace wscope
