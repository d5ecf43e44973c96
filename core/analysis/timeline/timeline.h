#pragma once

#include "core/analysis/statistics/scan_store.h"
#include "core/analysis/timeline/run_logs.h"
#include "core/checkpoint/selection.h"
#include "core/formats/opening/open.h"
#include "core/kernels/difference.h"

#include <functional>

namespace wscope {

struct TimelinePoint {
    std::optional<Stats> stats;       // absent if this step lacks the tensor or cannot read it
    std::optional<Difference> change; // since the step before
    bool isWeight = false;            // so that totals cover it
    bool isSecondMoment = false;
};

struct TimelineStep {
    CheckpointChoice checkpoint;
    std::string failure; // why it could not be opened
    std::vector<Finding> errors;
    std::vector<TimelinePoint> points;   // by Timeline::keys
    std::optional<double> optimizerStep; // the count that the optimizer keeps
};

/// Something that went wrong between two checkpoints, although every value may be finite.
struct RunEvent {
    enum class Kind : std::uint8_t { Jump, Standstill, OptimizerReset, MomentExplosion, MomentCollapse, Divergence };

    Kind kind = Kind::Jump;
    std::optional<std::int64_t> step; // the first at which it shows
    /// Positions in Timeline::steps. An event of the logs alone may have no checkpoint on one side.
    std::optional<std::size_t> before;
    std::optional<std::size_t> after;
    std::vector<std::string> keys; // the worst first
    std::string message;
};

/// As the command line spells it: "jump", "optimizer-reset".
std::string_view nameOf(RunEvent::Kind kind);

struct Timeline {
    std::vector<std::string> keys; // of any step, in natural order
    /// By key: the key itself, except that optimizer state has its parameter's name in place of a position.
    std::vector<std::string> names;
    std::vector<TimelineStep> steps;
    RunLogs logs;
    std::vector<RunEvent> events; // the earliest first

    /// For each step, the figures of a tensor or group, by key or name. A group that holds weights gives theirs alone.
    std::vector<TimelinePoint> seriesOf(std::string_view keyOrGroup) const;
    std::optional<std::size_t> firstBadStep() const;
    /// Keys that are in every step with the same values.
    std::vector<std::string> neverChanged() const;
    /// A few sentences: the first event, the steps, the earliest error, and what never changed.
    std::string summary() const;
};

/// One run's folder, or several checkpoints, in step order.
std::vector<CheckpointChoice> checkpointsOfRun(std::span<const std::string> locations, const Job& job = {});

/// `onStep` is given the timeline so far, which has no events yet, on the calling thread after each step.
Timeline buildTimeline(std::span<const CheckpointChoice> checkpoints, RunLogs logs, const Selection& selection,
                       const ScanStore& store, const Job& job = {},
                       const std::function<void(const Timeline&)>& onStep = {});

} // namespace wscope
