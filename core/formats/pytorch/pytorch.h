#pragma once

#include "core/formats/opening/reading.h"
#include "core/formats/pytorch/torch_file.h"

namespace wscope::pytorch {

/// Lists everything in a file, with the tensors that torch_xla keeps in a folder beside it.
void read(TorchFile& file, Reading& reading);

} // namespace wscope::pytorch
