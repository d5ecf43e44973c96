#pragma once

#include "core/formats/opening/open.h"

/// The place of a checkpoint in its run, going by its name.
namespace wscope {

/// 2000 for "step-2000", "ckpt_2k.pt" or "epoch=3-step=2000-loss=0.31.ckpt". An epoch counts if nothing else does.
std::optional<std::int64_t> stepIn(std::string_view label);

/// Fills in what only the names together can tell: further steps, and series.
void relateSteps(std::vector<CheckpointChoice>& choices);

/// By epoch first, as some trainers count steps afresh in each. Those with no step come last, except
/// one named as the initial state.
void sortByStep(std::vector<CheckpointChoice>& choices);

} // namespace wscope
