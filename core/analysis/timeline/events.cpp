#include "core/analysis/timeline/events.h"

#include "core/analysis/timeline/intervals.h"
#include "core/analysis/timeline/log_signs.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace wscope {
namespace {

/// Within one interval, a cause comes before what follows from it.
constexpr std::array rules{jumpIn, resetIn, standstillIn, momentFaultIn};

RunEvent eventOf(const Timeline& timeline, const Interval& interval, const Sign& sign)
{
    const CheckpointChoice& before = interval.before->checkpoint;
    const CheckpointChoice& after = interval.after->checkpoint;
    RunEvent event{.kind = sign.kind,
                   .step = after.step,
                   .before = interval.before - timeline.steps.data(),
                   .after = interval.after - timeline.steps.data()};
    std::ranges::transform(sign.keys, std::back_inserter(event.keys),
                           [&](std::size_t key) { return timeline.keys[key]; });
    if (interval.isInSteps && after.series.empty() && !contains(toLower(after.label), "epoch")) {
        event.message = fmt::format("Between steps {} and {} {}.", *before.step, *after.step, sign.clause);
    } else {
        event.message = fmt::format("Between {} and {} {}.", before.label, after.label, sign.clause);
    }
    if (interval.isInSteps) {
        event.message += peaksBetween(timeline.logs, *before.step, *after.step);
    }
    return event;
}

/// The loss that an event spoilt belongs to that event. With none before it, it is an event of its own.
void addLossFailure(const Timeline& timeline, const LossFailure& failure, std::vector<RunEvent>& events)
{
    RunEvent event{.kind = RunEvent::Kind::Divergence, .step = failure.step, .message = failure.sentence};
    for (std::size_t i = 0; i < timeline.steps.size() && !event.after; ++i) {
        if (const auto step = timeline.steps[i].checkpoint.step; step && timeline.steps[i].failure.empty()) {
            (*step < failure.step ? event.before : event.after) = i;
        }
    }
    const auto cause = std::ranges::find_if(
        events, [&](const RunEvent& other) { return other.after == event.after || other.after == event.before; });
    if (cause != events.end()) {
        cause->message += " " + failure.sentence;
        return;
    }
    const std::int64_t from = event.before ? *timeline.steps[*event.before].checkpoint.step : 0;
    event.message += peaksBetween(timeline.logs, from, failure.step);
    events.insert(std::ranges::find_if(events, [&](const RunEvent& other) { return other.step > failure.step; }),
                  event);
}

} // namespace

std::string_view nameOf(RunEvent::Kind kind)
{
    constexpr std::array names{"jump",      "standstill", "optimizer-reset", "moment-explosion", "moment-collapse",
                               "divergence"};
    return names[static_cast<std::size_t>(kind)];
}

std::vector<RunEvent> eventsOf(const Timeline& timeline)
{
    std::vector<RunEvent> events;
    for (const std::vector<Interval>& intervals : intervalsOf(timeline)) {
        for (std::size_t count = 1; count <= intervals.size(); ++count) {
            for (const auto rule : rules) {
                if (const std::optional<Sign> sign = rule(timeline, std::span(intervals).first(count))) {
                    events.push_back(eventOf(timeline, intervals[count - 1], *sign));
                }
            }
        }
    }
    std::ranges::stable_sort(events, {}, &RunEvent::after);
    if (const std::optional<LossFailure> failure = lossFailureIn(timeline.logs)) {
        addLossFailure(timeline, *failure, events);
    }
    return events;
}

} // namespace wscope
