#pragma once

#include "core/formats/format.h"

/// DeepSpeed's ZeRO stages 1 to 3, and its universal checkpoints.
namespace wscope::deepspeed {

/// True for a model or optimizer file of any rank.
bool isOwnName(std::string_view name);

/// Takes a tag's folder, or the folder above it with its `latest` file.
bool recognises(const Folder& folder, const std::string& chosen);
void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder);

/// Adds the master weights and optimizer state that a Trainer saved beside a whole model, if they are there.
void readOptimizerBeside(const Folder& folder, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::deepspeed
