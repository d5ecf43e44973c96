#pragma once

#include "core/formats/writing/writing.h"

namespace wscope::numpy {

Layout layOutNpy(const Checkpoint& checkpoint, const LayoutOptions& options);
Layout layOutNpz(const Checkpoint& checkpoint, const LayoutOptions& options);

} // namespace wscope::numpy
