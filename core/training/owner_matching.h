#pragma once

#include "core/training/optimizer_state.h"

/// Finding the weight that each entry of an optimizer's state belongs to.
namespace wscope {

struct OwnerMatch {
    std::optional<std::size_t> weight; // a position in Checkpoint::tensors
    std::string name;                  // empty if the owner is unknown
    bool inferred = false;
};

/// One match for each name. `weights` are the positions of the candidates.
std::vector<OwnerMatch> matchNames(const Checkpoint& checkpoint, std::span<const std::size_t> weights,
                                   std::span<const std::string_view> names);

/// One match for each owner of an optimizer whose state is keyed by position. Only what the groups, the order and
/// the shapes leave no doubt about is matched.
std::vector<OwnerMatch> matchPositions(const Checkpoint& checkpoint, std::span<const std::size_t> weights,
                                       const OptimizerState& optimizer);

/// Puts a module's weights in the order of its `parameters()`. False if the file has lost that order and the
/// architecture's is not known.
bool restoreModuleOrder(const Checkpoint& checkpoint, std::vector<std::size_t>& weights);

} // namespace wscope
