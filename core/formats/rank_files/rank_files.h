#pragma once

#include "core/formats/format.h"

/// Each rank's own `torch.save` of a state dict of DTensors, with no index, as verl writes them.
namespace wscope::rank_files {

bool recognises(const Folder& folder, const std::string& chosen);
void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::rank_files
