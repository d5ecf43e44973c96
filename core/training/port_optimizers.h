#pragma once

#include "core/training/optimizer_state.h"

namespace wscope {

/// The state of optax, TensorFlow and Keras optimizers, under PyTorch's names for the moments.
std::vector<OptimizerState> findPortOptimizers(const Checkpoint& checkpoint);

} // namespace wscope
