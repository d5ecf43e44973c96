#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// A rectangular part of a tensor. Its sizes are the shape of `source`.
struct Box {
    Shape offsets;
    SourcePtr source;
    std::optional<int> rank;
};

/// Assembles a tensor from boxes of its dtype. Empty boxes are skipped, and of replicas the first readable one is
/// used. If the boxes do not tile the tensor exactly, the result has a problem, which names `where` and `key`.
SourcePtr boxesSource(DType dtype, Shape shape, std::vector<Box> boxes, const std::string& where, std::string_view key);

} // namespace wscope
