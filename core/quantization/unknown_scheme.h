#pragma once

#include "core/quantization/scheme.h"

namespace wscope::quantization {

/// A group that looks quantized, but that no scheme has recognised.
struct UnknownGroup {
    Encoding encoding;
    std::size_t weight = 0;
    std::vector<std::size_t> companions;
};

/// Such a group is all that a module holds but its bias, so that nothing rounds or drops a part of it.
/// Tensors that already have an encoding are passed over.
std::vector<UnknownGroup> unknownGroupsIn(const Checkpoint& checkpoint, const Declaration& declaration,
                                          bool isKnownMethod);

/// True for a dtype that could hold codes.
bool mayHoldCodes(DType dtype);

} // namespace wscope::quantization
