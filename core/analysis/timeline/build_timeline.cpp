#include "core/analysis/audit/audit.h"
#include "core/analysis/compare/measure.h"
#include "core/analysis/statistics/packed.h"
#include "core/analysis/timeline/events.h"
#include "core/analysis/timeline/timeline.h"
#include "core/base/digest.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/thread_pool.h"
#include "core/conventions/key_meaning.h"
#include "core/formats/opening/steps.h"
#include "core/io/location.h"
#include "core/tensor/passes.h"
#include "core/training/model_weights.h"

#include <algorithm>
#include <map>

namespace wscope {
namespace {

using Changes = std::vector<std::optional<Difference>>;

/// By tensor of `current`.
Changes changesSince(const Checkpoint& previous, const Checkpoint& current, const ScanStore& store, const Job& job)
{
    const std::string before = ScanStore::fingerprintOf(previous);
    const std::string after = ScanStore::fingerprintOf(current);
    const std::string name = "changes-" + Sha256().addField(before).addField(after).finish();
    if (auto stored = unpack<std::optional<Difference>>(store.load(name), current.tensors.size())) {
        return std::move(*stored);
    }
    std::uint64_t bytes = 0;
    for (const Tensor& tensor : current.tensors) {
        bytes += 2 * tensor.values->bytes();
    }
    job.beginStage("Comparing " + baseName(current.location), bytes);
    std::vector<const TensorSource*> sources;
    for (const Checkpoint* side : {&previous, &current}) {
        std::ranges::transform(side->tensors, std::back_inserter(sources),
                               [](const Tensor& tensor) { return tensor.values.get(); });
    }
    const TensorIndex index(previous);
    Changes changes(current.tensors.size());
    std::atomic<bool> complete = !before.empty() && !after.empty();
    const auto measureOne = [&](std::size_t i) {
        const Tensor& tensor = current.tensors[i];
        const auto found = index.find(tensor.key);
        const Tensor* earlier = found ? &previous.tensors[*found] : nullptr;
        if (earlier == nullptr || !earlier->isReadable() || !tensor.isReadable() ||
            earlier->values->shape() != tensor.values->shape()) {
            return;
        }
        try {
            changes[i] = measureDifference(*earlier->values, *tensor.values, {}, job).difference;
        } catch (const Error&) { // The scan has already reported it, as an error of that step.
            job.throwIfStopped();
            complete = false;
        }
    };
    parallelFor(changes.size(), job, measureOne, workOf(sources, job));
    if (complete) {
        store.save(name, pack(changes));
    }
    return changes;
}

std::size_t positionOf(const std::vector<std::string>& keys, std::string_view key)
{
    return static_cast<std::size_t>(std::ranges::lower_bound(keys, key, naturalLess) - keys.begin());
}

/// Makes room, in every step so far, for keys that this checkpoint is the first to have.
void addKeys(Timeline& timeline, const Checkpoint& checkpoint)
{
    std::vector<std::string> keys = timeline.keys;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (!std::ranges::binary_search(timeline.keys, tensor.key, naturalLess)) {
            keys.push_back(tensor.key);
        }
    }
    if (keys.size() == timeline.keys.size()) {
        return;
    }
    std::ranges::sort(keys, naturalLess);
    for (TimelineStep& step : timeline.steps) {
        std::vector<TimelinePoint> points(keys.size());
        for (std::size_t i = 0; i < timeline.keys.size(); ++i) {
            points[positionOf(keys, timeline.keys[i])] = step.points[i];
        }
        step.points = std::move(points);
    }
    std::vector<std::string> names = keys;
    for (std::size_t i = 0; i < timeline.keys.size(); ++i) {
        names[positionOf(keys, timeline.keys[i])] = std::move(timeline.names[i]);
    }
    timeline.names = std::move(names);
    timeline.keys = std::move(keys);
}

/// Marks the second moments, keeps the optimizer's count of steps, and names state that goes by position.
void addOptimizer(Timeline& timeline, const Checkpoint& checkpoint, const ParameterLinks& links)
{
    TimelineStep& step = timeline.steps.back();
    for (const Parameter& parameter : links.parameters) {
        step.optimizerStep = std::max(step.optimizerStep, parameter.step);
        for (const Parameter::State& state : parameter.state) {
            const std::string& key = checkpoint.tensors[state.tensor].key;
            const std::size_t position = positionOf(timeline.keys, key);
            step.points[position].isSecondMoment = state.name.starts_with("exp_avg_sq");
            const std::string_view owner = moduleOf(key);
            if (isDigits(lastPart(owner)) && (parameter.weight || parameter.master) && !contains(key, parameter.name)) {
                timeline.names[position] = joinKey(joinKey(moduleOf(owner), parameter.name), lastPart(key));
            }
        }
    }
}

void measureStep(Timeline& timeline, const Checkpoint& checkpoint, const Checkpoint* previous, const ScanStore& store,
                 const Job& job)
{
    StatsCache cache;
    store.scan(checkpoint, cache, job);
    const Changes changes =
        previous != nullptr ? changesSince(*previous, checkpoint, store, job) : Changes(checkpoint.tensors.size());
    addKeys(timeline, checkpoint);
    TimelineStep& step = timeline.steps.back();
    const ParameterLinks links = linkParameters(checkpoint, true);
    const std::vector<bool> weights = modelWeightsOf(checkpoint, links);
    step.errors = auditErrors(checkpoint, cache, job);
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        step.points[positionOf(timeline.keys, tensor.key)] = {cache.find(tensor.values), changes[i], weights[i]};
    }
    addOptimizer(timeline, checkpoint, links);
}

} // namespace

std::vector<CheckpointChoice> checkpointsOfRun(std::span<const std::string> locations, const Job& job)
{
    std::vector<CheckpointChoice> checkpoints;
    for (const std::string& typed : locations) {
        const std::string location = resolveLocation(typed);
        const std::optional<Entry> entry = statLocation(location);
        if (!entry) {
            throw Error(ErrorKind::Missing, location, "there is no such file or folder", "check the path");
        }
        if (locations.size() == 1 && entry->isFolder) {
            checkpoints = findCheckpoints(location, job);
        }
        if (locations.size() > 1 || checkpoints.empty()) {
            checkpoints.push_back({location, baseName(location), stepIn(baseName(location))});
        }
    }
    if (locations.size() > 1) {
        relateSteps(checkpoints);
    }
    // Without a number in every name, the order given is the best that we know.
    if (std::ranges::all_of(checkpoints, [](const CheckpointChoice& choice) { return choice.step.has_value(); })) {
        sortByStep(checkpoints);
    }
    return checkpoints;
}

Timeline buildTimeline(std::span<const CheckpointChoice> checkpoints, RunLogs logs, const Selection& selection,
                       const ScanStore& store, const Job& job, const std::function<void(const Timeline&)>& onStep)
{
    Timeline timeline{.logs = std::move(logs)};
    std::map<std::string, Checkpoint> latestOfSeries;
    for (const CheckpointChoice& choice : checkpoints) {
        timeline.steps.push_back({.checkpoint = choice, .points = std::vector<TimelinePoint>(timeline.keys.size())});
        try {
            Checkpoint checkpoint = selected(openCheckpoint(choice.location, {.partial = true}, job), selection);
            const auto previous = latestOfSeries.find(choice.series);
            measureStep(timeline, checkpoint, previous != latestOfSeries.end() ? &previous->second : nullptr, store,
                        job);
            latestOfSeries[choice.series] = std::move(checkpoint);
        } catch (const Error& error) {
            job.throwIfStopped();
            timeline.steps.back().failure = error.what();
        }
        if (onStep) {
            onStep(timeline);
        }
    }
    timeline.events = eventsOf(timeline);
    return timeline;
}

} // namespace wscope
