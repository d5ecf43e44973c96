#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Where a side is a port of the other to Flax, Keras, TensorFlow or ONNX, replaces it by one whose tensors have the
/// other's names and PyTorch's order of axes. Adds sentences on what it did. Reads no tensor.
void lineUpPorts(CheckpointPtr& left, CheckpointPtr& right, std::vector<std::string>& notes);

} // namespace wscope
