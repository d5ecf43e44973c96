#pragma once

#include "core/formats/writing/writing.h"

namespace wscope::safetensors {

/// The content of `__metadata__`: the source's own, and the format that loaders ask for.
Value metadataOf(const Checkpoint& checkpoint);
FileLayout layOutTensors(std::string name, const TensorList& tensors, const Value& metadata);

Layout layOutFile(const Checkpoint& checkpoint, const LayoutOptions& options);

} // namespace wscope::safetensors
