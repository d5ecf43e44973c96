#pragma once

#include "core/formats/folder.h"
#include "core/formats/reading.h"

namespace wscope {

/// Reads what a Transformers Trainer or accelerate saves beside the model, each file under its stem.
void readTrainingFiles(const Folder& folder, Reading& reading);
bool isTrainingFile(std::string_view name);

} // namespace wscope
