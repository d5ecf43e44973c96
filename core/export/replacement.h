#pragma once

#include "core/export/plan.h"

/// What becomes of the weights that are already in an output folder.
namespace wscope {

/// The files of the model that the export replaces, so that no stale shard remains. An adapter beside a model, or
/// a variant such as model.fp16.safetensors, is another model.
std::vector<std::string> filesToRetire(const ExportPlan& plan);

/// Sentences on which files will go and which will stay. Throws if the export would leave its own source in
/// pieces, or lose what it has not read.
std::vector<std::string> notesOnReplacing(const ExportPlan& plan);

} // namespace wscope
