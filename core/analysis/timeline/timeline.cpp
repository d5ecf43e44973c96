#include "core/analysis/timeline/timeline.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {

std::vector<TimelinePoint> Timeline::seriesOf(std::string_view keyOrGroup) const
{
    std::vector<TimelinePoint> series(steps.size());
    // A key can name a tensor and a group at once; the tensor is what was asked for.
    const bool isTensor = std::ranges::binary_search(keys, keyOrGroup, naturalLess);
    for (std::size_t key = 0; key < keys.size(); ++key) {
        if (isTensor ? keys[key] != keyOrGroup : !isUnder(keys[key], keyOrGroup)) {
            continue;
        }
        for (std::size_t step = 0; step < steps.size(); ++step) {
            const TimelinePoint& point = steps[step].points[key];
            TimelinePoint& total = series[step];
            if (point.stats) {
                total.stats = total.stats ? combined(*total.stats, *point.stats) : *point.stats;
            }
            if (point.change) {
                total.change = total.change.value_or(Difference{}) += *point.change;
            }
        }
    }
    return series;
}

std::optional<std::size_t> Timeline::firstBadStep() const
{
    const auto bad = std::ranges::find_if(
        steps, [](const TimelineStep& step) { return !step.failure.empty() || !step.errors.empty(); });
    return bad == steps.end() ? std::nullopt : std::optional<std::size_t>(bad - steps.begin());
}

std::vector<std::string> Timeline::neverChanged() const
{
    std::vector<const TimelineStep*> opened;
    for (const TimelineStep& step : steps) {
        if (step.failure.empty()) {
            opened.push_back(&step);
        }
    }
    std::vector<std::string> unchanged;
    for (std::size_t key = 0; key < keys.size() && opened.size() > 1; ++key) {
        const auto same = [&](const TimelineStep* step) {
            return step->points[key].change && step->points[key].change->changed == 0;
        };
        if (std::all_of(opened.begin() + 1, opened.end(), same)) {
            unchanged.push_back(keys[key]);
        }
    }
    return unchanged;
}

std::string Timeline::summary() const
{
    if (steps.empty()) {
        return "There are no checkpoints.";
    }
    std::string text = countOf(steps.size(), "checkpoint");
    text += steps.size() > 1
                ? fmt::format(", from {} to {}.", steps.front().checkpoint.label, steps.back().checkpoint.label)
                : ".";
    if (const std::optional<std::size_t> bad = firstBadStep()) {
        const TimelineStep& step = steps[*bad];
        text += fmt::format(" The earliest with an error is {}: {}", step.checkpoint.label,
                            step.failure.empty() ? step.errors.front().message : step.failure + ".");
    } else {
        text += " None has an error.";
    }
    if (const std::vector<std::string> unchanged = neverChanged(); !unchanged.empty()) {
        text += fmt::format(" {} never changed: {}.", countOf(unchanged.size(), "tensor"), listOf(unchanged));
    }
    return text;
}

} // namespace wscope
