#pragma once

#include "core/formats/format.h"
#include "core/formats/writing/writing.h"

namespace wscope::gguf {

bool recognises(std::string_view head);
void read(const ByteSourcePtr& file, CheckpointBuilder& builder);

/// A model in several files, of which any one stands for the whole.
bool recognisesSplit(const Folder& folder, const std::string& chosen);
void readSplit(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder);
/// Reports damage if a file says that it is one of a split, but was renamed so that the others cannot be found.
void requireWholeSplit(const std::string& file, CheckpointBuilder& builder);

Layout layOutFile(const Checkpoint& checkpoint, const LayoutOptions& options);

Format descriptor();

} // namespace wscope::gguf
