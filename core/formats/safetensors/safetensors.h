#pragma once

#include "core/formats/opening/reading.h"

namespace wscope::safetensors {

/// `head` is the start of a file. The format has no magic number, only a plausible length and a brace.
bool recognises(std::string_view head);
void read(const ByteSourcePtr& file, Reading& reading);

} // namespace wscope::safetensors
