#pragma once

#include "core/formats/format.h"
#include "core/formats/writing/writing.h"

/// accelerate's offload folders: an index of raw files, and of tensors inside safetensors files.
namespace wscope::offload {

constexpr std::string_view indexName = "index.json";

/// The folder's index if it is an offload index, and otherwise None.
Value indexIn(const Folder& folder);

bool recognises(const Folder& folder, const std::string& chosen);
void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder);

/// Points at tensors that lie unchanged in a local safetensors file, and writes the rest.
Layout layOutFolder(const Checkpoint& checkpoint, const LayoutOptions& options);

Format descriptor();

} // namespace wscope::offload
