#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

struct LayerChange {
    std::string stack;
    bool isCountedPlainly = false; // a count that names no side, such as num_hidden_layers, means this stack
    std::uint64_t stored = 0;      // one past the last layer that was there
    std::vector<std::uint64_t> order;
};

/// Brings the config's count of layers, and all that it says of single layers, into line with the change. Refuses a
/// change that the config cannot describe.
void followLayers(Checkpoint& checkpoint, const LayerChange& change);

/// The number of the first layer that predicts further tokens, which is stored after those that the config counts.
std::optional<std::uint64_t> firstPredictionLayerOf(const Checkpoint& checkpoint);

} // namespace wscope
