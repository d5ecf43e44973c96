#pragma once

#include "core/formats/pytorch/torch_file.h"
#include "core/formats/reading.h"

namespace wscope::pytorch {

/// Lists everything in a file, with the tensors that torch_xla keeps in a folder beside it.
void read(TorchFile& file, Reading& reading);

} // namespace wscope::pytorch
