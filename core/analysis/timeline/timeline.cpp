#include "core/analysis/timeline/timeline.h"

#include "core/analysis/statistics/sketch.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/listing_memo.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <set>

namespace wscope {
namespace {

using Outline = std::array<double, Sketch::bins>;

/// Spreads a member's bins over those of its group, whose range holds the member's.
void addOutline(Outline& counts, const Stats& group, const Stats& member)
{
    const Sketch& sketch = member.sketch;
    double total = 0;
    for (std::size_t bin = 0; bin < Sketch::bins; ++bin) {
        total += sketch.height(bin);
    }
    const auto position = [&](std::size_t edge) {
        const double value = std::lerp(sketch.low, sketch.high, static_cast<double>(edge) / Sketch::bins);
        const double share = (std::clamp(value, member.min, member.max) - group.min) / (group.max - group.min);
        return std::min(share, 1 - 1e-9) * Sketch::bins;
    };
    for (std::size_t bin = 0; bin < Sketch::bins && total > 0; ++bin) {
        const double from = position(bin);
        const double to = std::max(position(bin + 1), from + 1e-10);
        const double density = sketch.height(bin) / total * static_cast<double>(member.finite()) / (to - from);
        for (auto target = static_cast<std::size_t>(from); static_cast<double>(target) < to; ++target) {
            const auto edge = static_cast<double>(target);
            counts[target] += density * (std::min(to, edge + 1) - std::max(from, edge));
        }
    }
}

Sketch sketchOfGroup(const TimelineStep& step, std::span<const std::size_t> members, const Stats& group)
{
    Outline counts{};
    for (const std::size_t member : members) {
        if (const std::optional<Stats>& stats = step.points[member].stats) {
            addOutline(counts, group, *stats);
        }
    }
    return sketchOf(group.min, group.max, counts);
}

} // namespace

std::vector<TimelinePoint> Timeline::seriesOf(std::string_view keyOrGroup) const
{
    std::vector<TimelinePoint> series(steps.size());
    std::vector<std::size_t> members;
    // A key can name a tensor and a group at once; the tensor is what was asked for.
    const bool isTensor = std::ranges::count(keys, keyOrGroup) + std::ranges::count(names, keyOrGroup) > 0;
    const auto isWanted = [&](std::string_view name) {
        return isTensor ? name == keyOrGroup : isUnder(name, keyOrGroup);
    };
    for (std::size_t key = 0; key < keys.size(); ++key) {
        if (isWanted(keys[key]) || isWanted(names[key])) {
            members.push_back(key);
        }
    }
    const auto isWeight = [&](std::size_t key) {
        return std::ranges::any_of(steps, [&](const TimelineStep& step) { return step.points[key].isWeight; });
    };
    if (std::ranges::any_of(members, isWeight)) {
        std::erase_if(members, std::not_fn(isWeight));
    } else if (const auto isLarge =
                   [&](std::size_t key) {
                       return std::ranges::any_of(steps, [&](const TimelineStep& step) {
                           return step.points[key].stats && step.points[key].stats->count > 1;
                       });
                   };
               std::ranges::any_of(members, isLarge)) {
        // Step counters would swamp the moments beside them.
        std::erase_if(members, std::not_fn(isLarge));
    }
    for (const std::size_t key : members) {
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
    for (std::size_t step = 0; step < steps.size() && members.size() > 1; ++step) {
        if (std::optional<Stats>& group = series[step].stats; group && std::isnormal(group->max - group->min)) {
            group->sketch = sketchOfGroup(steps[step], members, *group);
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
    std::set<std::string_view> begun;
    std::vector<const TimelineStep*> later;
    for (const TimelineStep& step : steps) {
        if (step.failure.empty() && !begun.insert(step.checkpoint.series).second) {
            later.push_back(&step);
        }
    }
    std::vector<std::string> unchanged;
    for (std::size_t key = 0; key < keys.size() && !later.empty(); ++key) {
        const auto same = [&](const TimelineStep* step) {
            return step->points[key].change && step->points[key].change->changed == 0;
        };
        if (std::ranges::all_of(later, same)) {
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
    std::string ofEvents = events.empty() ? "" : events.front().message;
    if (events.size() > 1) {
        ofEvents += " " + countOf(events.size() - 1, "more event follows", "more events follow") + ".";
    }
    // Whichever came first, an event or an error, is told first.
    const bool eventLeads =
        !events.empty() && events.front().after.value_or(steps.size()) <= firstBadStep().value_or(steps.size());
    std::string text = eventLeads ? ofEvents + " " : "";
    text += countOf(steps.size(), "checkpoint");
    text += steps.size() > 1
                ? fmt::format(", from {} to {}.", steps.front().checkpoint.label, steps.back().checkpoint.label)
                : ".";
    std::set<std::string> series;
    for (const TimelineStep& step : steps) {
        series.insert(step.checkpoint.series);
    }
    if (series.size() > 1) {
        text += fmt::format(" They form several series ({}), each compared with its own step before.",
                            listOf(std::vector(series.begin(), series.end())));
    }
    if (const std::optional<std::size_t> bad = firstBadStep()) {
        const TimelineStep& step = steps[*bad];
        text += fmt::format(" The earliest with an error is {}: {}", step.checkpoint.label,
                            step.failure.empty() ? step.errors.front().message : step.failure + ".");
    } else if (events.empty()) {
        text += " None has an error.";
    }
    if (!eventLeads && !events.empty()) {
        text += " " + ofEvents;
    }
    if (const std::vector<std::string> unchanged = neverChanged(); !unchanged.empty()) {
        text += fmt::format(" {} never changed: {}.", countOf(unchanged.size(), "tensor"), listOf(unchanged));
    }
    if (!logs.problems.empty()) {
        text += " " + logs.problems.front();
    }
    return text;
}

} // namespace wscope
