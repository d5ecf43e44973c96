#pragma once

#include "core/formats/writing/writing.h"

namespace wscope::dcp {

/// As one rank would save it, with one chunk for each tensor. The loader reshards.
Layout layOutFolder(const Checkpoint& checkpoint, const LayoutOptions& options);

} // namespace wscope::dcp
