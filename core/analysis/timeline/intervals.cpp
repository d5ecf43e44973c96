#include "core/analysis/timeline/intervals.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

namespace wscope {
namespace {

/// The group that holds both keys.
std::string_view commonGroupOf(std::string_view group, std::string_view key)
{
    while (!isUnder(key, group)) {
        group = moduleOf(group);
    }
    return group;
}

std::vector<Interval> intervalsBetween(const std::vector<const TimelineStep*>& steps)
{
    std::vector<Interval> intervals;
    for (std::size_t i = 1; i < steps.size(); ++i) {
        const auto from = steps[i - 1]->checkpoint.step;
        const auto to = steps[i]->checkpoint.step;
        Interval interval{steps[i - 1], steps[i], static_cast<double>(i), static_cast<double>(i + 1)};
        if (from && to && *from < *to) {
            interval = {steps[i - 1], steps[i], static_cast<double>(*from), static_cast<double>(*to), true};
        }
        intervals.push_back(interval);
    }
    // Among numbered checkpoints, one such as "best" lies at an unknown distance from its neighbours.
    if (std::ranges::any_of(intervals, &Interval::isInSteps)) {
        std::erase_if(intervals, [](const Interval& interval) { return !interval.isInSteps; });
    }
    return intervals;
}

} // namespace

std::vector<std::vector<Interval>> intervalsOf(const Timeline& timeline)
{
    std::map<std::string_view, std::vector<const TimelineStep*>> series;
    for (const TimelineStep& step : timeline.steps) {
        if (step.failure.empty()) {
            series[step.checkpoint.series].push_back(&step);
        }
    }
    std::vector<std::vector<Interval>> all;
    std::ranges::transform(series | std::views::values, std::back_inserter(all), intervalsBetween);
    return all;
}

std::vector<std::size_t> worstFirst(std::vector<std::pair<double, std::size_t>> scored)
{
    std::ranges::stable_sort(scored, std::greater(), &std::pair<double, std::size_t>::first);
    const auto keys = scored | std::views::values;
    return {keys.begin(), keys.end()};
}

std::string placeOf(const Timeline& timeline, std::span<const std::size_t> keys)
{
    std::set<std::string_view> stacks;
    std::set<std::uint64_t> layers;
    std::optional<std::string_view> module;
    std::vector<std::string> names;
    for (const std::size_t key : keys) {
        if (const std::optional<LayerKey> place = layerKeyOf(timeline.names[key])) {
            stacks.insert(place->stack);
            layers.insert(place->layer);
            module = commonGroupOf(module.value_or(moduleOf(place->rest)), place->rest);
        } else {
            names.push_back(timeline.names[key]);
        }
    }
    if (layers.empty() || stacks.size() > 1 || keys.size() == 1) {
        names.resize(keys.size());
        std::ranges::transform(keys, names.begin(), [&](std::size_t key) { return timeline.names[key]; });
        return listOf(names, 2);
    }
    std::vector<std::string> numbers(layers.size());
    std::ranges::transform(layers, numbers.begin(), [](std::uint64_t layer) { return std::to_string(layer); });
    const bool isRange = layers.size() > 2 && *layers.rbegin() - *layers.begin() + 1 == layers.size();
    std::string text = (layers.size() == 1 ? "layer " : "layers ") +
                       (isRange ? numbers.front() + " to " + numbers.back() : listOf(numbers, 5));
    if (!module->empty()) {
        text = fmt::format("the {} of {}", *module, text);
    }
    return names.empty() ? text : fmt::format("{}, and {}", text, listOf(names, 2));
}

} // namespace wscope
