#include "core/service/runs.h"

#include "core/analysis/report/report.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"
#include "core/io/location.h"
#include "core/io/ssh/connection.h"
#include "core/service/hosts/client.h"
#include "core/service/large.h"
#include "core/service/metric.h"

#include <array>
#include <filesystem>
#include <fmt/format.h>

namespace wscope::service {
namespace {

using Number = std::optional<double>;

constexpr auto ofSteps = std::to_array<Metric<TimelinePoint>>({
    {"Relative change",
     [](const TimelinePoint& point) { return point.change ? Number(point.change->relativeL2()) : Number(); }},
    {"L2 norm", [](const TimelinePoint& point) { return point.stats ? Number(point.stats->l2) : Number(); }},
    {"Std", [](const TimelinePoint& point) { return point.stats ? Number(point.stats->std) : Number(); }},
    {"Largest magnitude",
     [](const TimelinePoint& point) { return point.stats ? Number(point.stats->largestMagnitude()) : Number(); }},
});

Number faultAt(const TimelinePoint& point)
{
    return point.stats ? faultIn(*point.stats) : std::nullopt;
}

/// Opens no file. One that vanishes meanwhile gives another stamp, which is the right answer.
void addStamps(const std::filesystem::path& checkpoint, std::vector<std::string>& stamps, const Job& job)
{
    std::error_code error;
    const auto add = [&](const std::filesystem::path& path) {
        job.throwIfStopped();
        if (std::filesystem::is_regular_file(path, error)) {
            stamps.push_back(fmt::format("{} {} {}", path.string(), std::filesystem::file_size(path, error),
                                         std::filesystem::last_write_time(path, error).time_since_epoch().count()));
        }
    };
    add(checkpoint);
    using Walk = std::filesystem::recursive_directory_iterator;
    for (Walk walk(checkpoint, std::filesystem::directory_options::skip_permission_denied, error); walk != Walk();
         walk.increment(error)) {
        add(walk->path());
    }
}

ScannedRun scannedRunOf(const Timeline& timeline)
{
    return {shareLarge(timeline), timeline.summary()};
}

} // namespace

Opened open(const std::string& location, const Job& job, bool asRun)
{
    if (const std::string address = normaliseLocation(location); ssh::isAddress(address)) {
        std::optional<RunListing> run = hosts::locate(address, asRun, job);
        return run ? Opened{.run = std::move(*run)} : Opened{.snapshot = openSnapshot(address, job)};
    }
    if (asRun && stepsInside(location, job) > 0) {
        return {.run = listRun(location, job)};
    }
    try {
        return {.snapshot = openSnapshot(location, job)};
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::SeveralCheckpoints) {
            throw;
        }
    }
    return {.run = listRun(location, job)};
}

std::size_t stepsInside(const std::string& location, const Job& job)
{
    if (isRemote(location)) {
        return 0;
    }
    return std::ranges::count_if(findCheckpoints(location, job), [&](const CheckpointChoice& choice) {
        return choice.step && choice.location != location;
    });
}

RunListing listRun(const std::string& location, const Job& job)
{
    if (ssh::isAddress(location)) {
        return hosts::listRun(location, job);
    }
    RunListing listing{.checkpoints = findCheckpoints(location, job)};
    for (const CheckpointChoice& checkpoint : listing.checkpoints) {
        if (!isRemote(checkpoint.location)) {
            addStamps(checkpoint.location, listing.fileStamps, job);
        }
    }
    std::ranges::sort(listing.fileStamps);
    return listing;
}

ScannedRun scanRun(const std::string& folder, std::span<const CheckpointChoice> checkpoints, const Job& job,
                   const std::function<void(ScannedRun)>& onStep)
{
    // Each copy is at least a tenth longer than the last, so together they cost only a few times the final one.
    std::size_t shown = 0;
    const auto show = [&](const Timeline& soFar) {
        if (soFar.steps.size() > shown + shown / 10) {
            shown = soFar.steps.size();
            onStep(scannedRunOf(soFar));
        }
    };
    if (ssh::isAddress(folder)) {
        return scannedRunOf(hosts::scanRun(folder, checkpoints, job, show));
    }
    return scannedRunOf(buildTimeline(checkpoints, readRunLogs(folder, checkpoints, job), {}, ScanStore(), job, show));
}

std::string report(const Timeline& timeline, std::string_view name)
{
    return runReport(timeline, name);
}

std::vector<Entry> entriesOf(const std::string& folder, const Job& job)
{
    const JobScope scope(job);
    return listFolder(resolveLocation(folder));
}

void copyProgramTo(const ssh::Host& host, const Job& job)
{
    ssh::copyProgramTo(host, job);
}

std::vector<std::string_view> runMetrics()
{
    return namesOf(ofSteps);
}

RunCurves curves(const TimelinePtr& run, std::string_view keyOrGroup)
{
    const Timeline& timeline = *run;
    // Where the count starts afresh in each epoch, a line over it would run backwards.
    const auto numberOf = [](const TimelineStep& step) { return step.checkpoint.step; };
    RunCurves found{.isByStepNumber = std::ranges::all_of(
                                          timeline.steps,
                                          [](const TimelineStep& step) { return step.checkpoint.step.has_value(); }) &&
                                      std::ranges::is_sorted(timeline.steps, {}, numberOf)};
    for (const TimelinePoint& point : timeline.seriesOf(keyOrGroup)) {
        const CheckpointChoice& checkpoint = timeline.steps[found.steps.size()].checkpoint;
        RunCurves::Step step{.position = found.isByStepNumber ? static_cast<double>(*checkpoint.step)
                                                              : static_cast<double>(found.steps.size() + 1),
                             .label = checkpoint.label,
                             .stats = point.stats,
                             .isFaulty = faultAt(point).has_value()};
        std::ranges::transform(ofSteps, std::back_inserter(step.metrics),
                               [&](const auto& metric) { return metric.of(point); });
        found.steps.push_back(std::move(step));
    }
    found.logs = {run, &run->logs};
    for (const RunEvent& event : timeline.events) {
        if (event.kind != RunEvent::Kind::Divergence) {
            found.eventSpans.emplace_back(found.steps[*event.before].position, found.steps[*event.after].position);
        } else if (found.isByStepNumber) {
            found.eventSpans.emplace_back(*event.step, *event.step);
        }
    }
    return found;
}

LayerGrid layersBySteps(const Timeline& timeline, std::string_view group, std::size_t metric, const Job& job)
{
    std::vector<std::string_view> keys;
    std::ranges::copy_if(timeline.names, std::back_inserter(keys),
                         [&](std::string_view key) { return isUnder(key, group); });
    const std::vector<LayerStack> stacks = layerStacksOf(keys);
    if (stacks.empty()) {
        return {};
    }
    const auto weights = std::ranges::find_if_not(stacks, isOptimizerKey, &LayerStack::prefix);
    const LayerStack& stack = weights != stacks.end() ? *weights : stacks.front();
    LayerGrid grid{.layers = stack.layers};
    for (const TimelineStep& step : timeline.steps) {
        grid.columns.push_back(step.checkpoint.label);
    }
    for (const std::uint64_t layer : grid.layers) {
        job.throwIfStopped();
        const std::string key = joinKey(stack.prefix, std::to_string(layer));
        for (const TimelinePoint& point : timeline.seriesOf(key)) {
            grid.cells.push_back({faultAt(point) ? faultAt(point) : ofSteps.at(metric).of(point), key});
        }
    }
    return grid;
}

} // namespace wscope::service
