#pragma once

#include "core/formats/writing/writing.h"

namespace wscope::huggingface {

Layout layOutSafetensors(const Checkpoint& checkpoint, const LayoutOptions& options);
Layout layOutPytorch(const Checkpoint& checkpoint, const LayoutOptions& options);

} // namespace wscope::huggingface
