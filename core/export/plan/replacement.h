#pragma once

#include "core/export/plan/plan.h"

namespace wscope {

/// What becomes of the weights that are already in an output folder.
struct Replacement {
    /// The files of the model that the export replaces, so that no stale shard remains.
    std::vector<std::string> retired;
    /// Those of other models, which stay: an adapter beside a model, or a variant such as model.fp16.safetensors.
    std::vector<std::string> others;
};

/// Looks at the output as it is now. Empty unless that is an existing folder.
Replacement replacementBy(const ExportPlan& plan);

/// Throws if the export would leave its own source in pieces, or lose what it has not read.
void refuseHarmToSource(const ExportPlan& plan, const Replacement& replacement);

/// Sentences on which files will go and which will stay.
std::vector<std::string> notesOn(const ExportPlan& plan, const Replacement& replacement);

} // namespace wscope
