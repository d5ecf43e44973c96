#pragma once

#include "core/formats/format.h"
#include "core/formats/pytorch/torch_file.h"

namespace wscope::pytorch {

/// Lists everything in a file, with the tensors that torch_xla keeps in a folder beside it.
void read(TorchFile& file, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::pytorch
