#pragma once

#include "core/analysis/maps/layer_map.h"
#include "core/analysis/timeline/timeline.h"
#include "core/io/location.h"
#include "core/io/ssh/address.h"
#include "core/service/snapshot.h"

namespace wscope {

using TimelinePtr = std::shared_ptr<const Timeline>;

/// The checkpoints in a run's folder at one moment.
struct RunListing {
    std::vector<CheckpointChoice> checkpoints;
    /// The name, size and time of each of their files, in order. It is empty for a remote run.
    std::vector<std::string> fileStamps;
};

/// What lies at a location.
struct Opened {
    SnapshotPtr snapshot;
    RunListing run; // if there is no one checkpoint, or a run was asked for
};

struct ScannedRun {
    TimelinePtr timeline;
    std::string summary;
};

/// A tensor or a group over the steps of a run.
struct RunCurves {
    struct Step {
        double position = 0; // on the horizontal axis
        std::string label;
        std::optional<Stats> stats;
        std::vector<std::optional<double>> metrics; // in the order of runMetrics()
        bool isFaulty = false;                      // the values hold a NaN or an infinity
    };

    std::vector<Step> steps;
    std::shared_ptr<const RunLogs> logs;
    std::vector<std::pair<double, double>> eventSpans; // on the horizontal axis
    bool isByStepNumber = false;                       // otherwise the positions count the checkpoints from 1
};

namespace service {

/// With `asRun`, a folder that has a model of its own opens as the run of the checkpoints inside it.
Opened open(const std::string& location, const Job& job, bool asRun = false);
/// How many numbered checkpoints lie inside the folder of a local model, as they do after a Trainer has finished.
std::size_t stepsInside(const std::string& location, const Job& job);
RunListing listRun(const std::string& location, const Job& job);
/// `onStep` is given the run so far, on the calling thread, now and then.
ScannedRun scanRun(const std::string& folder, std::span<const CheckpointChoice> checkpoints, const Job& job,
                   const std::function<void(ScannedRun)>& onStep);

std::vector<Entry> entriesOf(const std::string& folder, const Job& job);
/// Puts the relocatable wscope that came with this program into the user's home there.
void copyProgramTo(const ssh::Host& host, const Job& job);

std::vector<std::string_view> runMetrics();
std::string report(const Timeline& timeline, std::string_view name);
RunCurves curves(const TimelinePtr& run, std::string_view keyOrGroup);
/// The main stack of layers under a group, by step. `metric` is a position in runMetrics().
LayerGrid layersBySteps(const Timeline& timeline, std::string_view group, std::size_t metric, const Job& job);

} // namespace service

} // namespace wscope
