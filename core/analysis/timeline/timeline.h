#pragma once

#include "core/analysis/statistics/scan_store.h"
#include "core/checkpoint/selection.h"
#include "core/formats/opening/open.h"
#include "core/kernels/difference.h"

#include <functional>

namespace wscope {

struct TimelinePoint {
    std::optional<Stats> stats;       // absent if this step lacks the tensor or cannot read it
    std::optional<Difference> change; // since the step before
    bool isWeight = false; // so that totals cover it
};

struct TimelineStep {
    CheckpointChoice checkpoint;
    std::string failure; // why it could not be opened
    std::vector<Finding> errors;
    std::vector<TimelinePoint> points; // by Timeline::keys
};

struct Timeline {
    std::vector<std::string> keys; // of any step, in natural order
    std::vector<TimelineStep> steps;

    /// For each step, the figures of a tensor or of a group. A group that holds weights gives theirs alone.
    std::vector<TimelinePoint> seriesOf(std::string_view keyOrGroup) const;
    std::optional<std::size_t> firstBadStep() const;
    /// Keys that are in every step with the same values.
    std::vector<std::string> neverChanged() const;
    /// A few sentences: the steps, the earliest error, and what never changed.
    std::string summary() const;
};

/// One run's folder, or several checkpoints, in step order.
std::vector<CheckpointChoice> checkpointsOfRun(std::span<const std::string> locations, const Job& job = {});

/// `onStep` is given the timeline so far, on the calling thread, after each step.
Timeline buildTimeline(std::span<const CheckpointChoice> checkpoints, const Selection& selection,
                       const ScanStore& store, const Job& job = {},
                       const std::function<void(const Timeline&)>& onStep = {});

} // namespace wscope
