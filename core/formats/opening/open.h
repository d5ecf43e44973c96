#pragma once

#include "core/base/job.h"
#include "core/checkpoint/checkpoint.h"

namespace wscope {

struct OpenOptions {
    /// Open what is readable and list the rest in Checkpoint::damage, instead of throwing the first damage.
    bool partial = false;
};

/// Recognises a checkpoint by its content and reads its index. Any one shard, index or `latest` file stands for
/// the whole. A folder with several checkpoints and none of its own throws ErrorKind::SeveralCheckpoints.
Checkpoint openCheckpoint(std::string_view location, const OpenOptions& options = {}, const Job& job = {});

struct CheckpointChoice {
    std::string location;
    std::string label; // "step-2000"
    std::optional<std::int64_t> step;
    std::string series; // "G_#.pth", if the run saves several models at each step, or counts in two units
};

/// The checkpoints in a run's folder or a hub-cache model folder, in step order, without opening them.
std::vector<CheckpointChoice> findCheckpoints(std::string_view folder, const Job& job = {});

} // namespace wscope
