#pragma once

#include "core/formats/opening/open.h"

#include <map>

namespace wscope {

struct LogPoint {
    std::int64_t step = 0;
    double value = 0;

    bool operator==(const LogPoint&) const = default;
};

/// What a trainer logged while it ran.
struct RunLogs {
    /// In order of step. The usual ones go by the Trainer's names: "loss", "eval_loss", "learning_rate", "grad_norm".
    std::map<std::string, std::vector<LogPoint>, std::less<>> curves;
    /// A sentence for each log that could not be read whole.
    std::vector<std::string> problems;

    /// Empty if there is no such curve.
    std::span<const LogPoint> curve(std::string_view name) const;
    /// A point replaces those at its step and after it, as they come from before the run was resumed.
    void add(const std::string& name, LogPoint point);
};

/// From trainer_state.json, and from TensorBoard's event files under `folder`, which may be empty for none.
RunLogs readRunLogs(const std::string& folder, std::span<const CheckpointChoice> checkpoints, const Job& job = {});

} // namespace wscope
