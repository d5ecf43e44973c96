#pragma once

#include "core/base/job.h"
#include "core/formats/writing/layout.h"

namespace wscope {

/// Opening lists only the side files that it knows by name, but a tokenizer or a model's code may need any file.
/// This adds as side files all else in the model's folder that is neither weights nor training state, and returns
/// what it passed over. It does nothing if `output` is that same folder.
std::vector<Omission> addOtherFiles(Checkpoint& checkpoint, const std::string& output, const Job& job);

} // namespace wscope
