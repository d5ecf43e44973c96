#pragma once

#include "core/formats/format.h"

namespace wscope::safetensors {

/// `head` is the start of a file. The format has no magic number, only a plausible length and a brace.
bool recognises(std::string_view head);
void read(const ByteSourcePtr& file, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::safetensors
