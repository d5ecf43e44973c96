#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Finds each quantized weight, gives it and its companions an Encoding, and makes its `values` the decoded ones.
/// Opening calls it, and so does each edit. A weight keeps the Encoding that it has while its tensors and the
/// declaration are unchanged, whatever their keys have become. It reads only companions of a few bytes.
void attachEncodings(Checkpoint& checkpoint);

} // namespace wscope
