#pragma once

#include "core/analysis/timeline/timeline.h"

namespace wscope {

/// The time between a checkpoint and the one before it in its series.
struct Interval {
    const TimelineStep* before = nullptr;
    const TimelineStep* after = nullptr;
    /// In steps. Where the names give none that rise, the checkpoints count from 1.
    double from = 0;
    double to = 0;
    bool isInSteps = false;

    double length() const { return to - from; }
};

/// For each series, its intervals in order. Checkpoints that could not be opened are passed over.
std::vector<std::vector<Interval>> intervalsOf(const Timeline& timeline);

/// Something amiss in one interval.
struct Sign {
    RunEvent::Kind kind;
    std::vector<std::size_t> keys; // positions in Timeline::keys, the worst first
    std::string clause;            // "the weights grew 6 times as large, most in layer 4"
};

/// Each rule judges the last of the intervals, against those before it.
std::optional<Sign> jumpIn(const Timeline& timeline, std::span<const Interval> intervals);
std::optional<Sign> standstillIn(const Timeline& timeline, std::span<const Interval> intervals);
std::optional<Sign> resetIn(const Timeline& timeline, std::span<const Interval> intervals);
std::optional<Sign> momentFaultIn(const Timeline& timeline, std::span<const Interval> intervals);

/// Keys with a score each, as positions in order of falling score.
std::vector<std::size_t> worstFirst(std::vector<std::pair<double, std::size_t>> scored);
/// "layer 4's mlp", "layers 2 and 3", or the names of the tensors. The keys come worst first.
std::string placeOf(const Timeline& timeline, std::span<const std::size_t> keys);

} // namespace wscope
