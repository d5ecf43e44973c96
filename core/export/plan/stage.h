#pragma once

#include "core/base/job.h"
#include "core/export/plan/options.h"

namespace wscope {

/// What the stages of one export share.
struct StageContext {
    const ExportOptions& options;
    const Job& job;
    /// The checkpoint that the export reads, which includes the edits of a recipe.
    CheckpointPtr source;
    CheckpointPtr reference; // the model that --like names, which the config stage opens
    /// For each tensor of the current checkpoint, the source's tensor that it was made from. The selection fills it.
    std::vector<Tensor> origins;
    std::uint64_t selectedBytes = 0; // as the source stores them, with tied tensors counted once
    std::vector<std::string> notes;
    std::vector<Omission> leftOut;

    /// A stage that removes, adds or moves tensors calls this with the former position of each tensor that it returns.
    void followTensors(std::span<const std::size_t> formerPositions);
    /// The same, where values have moved between tensors, so that a tensor cannot be held against its source's.
    void followMovedValues(const Checkpoint& checkpoint, std::span<const std::size_t> formerPositions);
    /// Removes the tensors whose position `keeps` refuses, with their origins.
    void keepTensors(Checkpoint& checkpoint, const std::function<bool(std::size_t)>& keeps);
};

/// For a stage that leaves the bare model.
void dropTrainingValues(Checkpoint& checkpoint);

/// One step from the source to what is written. It wraps tensors, and leaves the reading of them to the writer.
struct Stage {
    std::string_view name;
    Checkpoint (*apply)(Checkpoint checkpoint, StageContext& context);
    /// The options that decide what it does, for the resume digest. Paths are left out, since nodes may differ in them.
    std::vector<std::string> (*settings)(const ExportOptions& options);
};

/// In the order in which they are applied.
std::span<const Stage> exportStages();

/// Each is defined in the file of its name, such as recipe_stage.cpp.
namespace stages {
Stage recipe();
Stage config();
Stage selection();
Stage layout();
Stage names();
Stage likeness();
Stage dtypes();
Stage quantizing();
} // namespace stages

} // namespace wscope
