#pragma once

#include "core/analysis/timeline/run_logs.h"

namespace wscope {

/// The middle value, or the upper of the two. There is at least one, and none is NaN.
double medianOf(std::vector<double> values);

/// The point from which the logged loss shows that the run went wrong for good.
struct LossFailure {
    std::int64_t step = 0;
    std::string sentence;
};

std::optional<LossFailure> lossFailureIn(const RunLogs& logs);

/// Sentences on peaks of the learning rate, the gradient norm and the loss between two steps. Each follows a space.
std::string peaksBetween(const RunLogs& logs, std::int64_t from, std::int64_t to);

} // namespace wscope
