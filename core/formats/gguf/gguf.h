#pragma once

#include "core/formats/opening/folder.h"
#include "core/formats/opening/reading.h"
#include "core/formats/writing/writing.h"

namespace wscope::gguf {

bool recognises(std::string_view head);
void read(const ByteSourcePtr& file, Reading& reading);

/// A model in several files, of which any one stands for the whole.
bool recognisesSplit(const Folder& folder, const std::string& chosen);
void readSplit(const Folder& folder, const std::string& chosen, Reading& reading);
/// For one of those files that has lost its name.
void requireWholeSplit(const std::string& file, Reading& reading);

Layout layOutFile(const Checkpoint& checkpoint, const LayoutOptions& options);

} // namespace wscope::gguf
