#pragma once

#include "core/analysis/statistics/stats_cache.h"

namespace wscope {

/// A row of the table that sets a finding's tensors beside their peers.
struct Evidence {
    std::string key;
    bool isAtFault = false;
    std::optional<Shape> shape; // nothing if the tensor is missing
    std::optional<Stats> stats;
};

/// The first few of the finding's tensors, and then its peers. It reads nothing.
std::vector<Evidence> evidenceOf(const Finding& finding, const Checkpoint& checkpoint, const TensorIndex& index,
                                 const StatsCache& cache);

} // namespace wscope
