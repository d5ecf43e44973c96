#pragma once

#include "core/training/parameters.h"

namespace wscope {

/// right - left in float64, for sources of one shape. Where both hold NaN, or the same infinity, it is 0.
SourcePtr differenceSource(const SourcePtr& left, SourcePtr right);

struct AdamUpdate {
    SourcePtr source;    // float64; its L2 norm over the weight's is the update-to-weight ratio
    std::string formula; // what was computed, and what had to be assumed
    bool hasLearningRate = false;
};

/// The step that the stored moments imply, without weight decay. Nothing unless exp_avg and exp_avg_sq are there.
/// `parameter` comes from linkParameters with its steps read.
std::optional<AdamUpdate> adamUpdateOf(const Checkpoint& checkpoint, const Parameter& parameter);

} // namespace wscope
