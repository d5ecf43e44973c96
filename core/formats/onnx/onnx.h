#pragma once

#include "core/formats/format.h"

namespace wscope::onnx {

/// Lists the initializers and constants of a model. External data is sought in `folder`.
void readModel(const ByteSourcePtr& file, const Folder& folder, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::onnx
