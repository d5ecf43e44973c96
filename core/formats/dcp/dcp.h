#pragma once

#include "core/formats/format.h"

/// torch.distributed.checkpoint, and the frameworks that build on it.
namespace wscope::dcp {

constexpr std::string_view indexName = ".metadata";

/// True for an index or a data file.
bool isOwnName(std::string_view name);

bool recognises(const Folder& folder, const std::string& chosen);
void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder);

/// Reads one folder by its index, or by its ranks' indexes.
void readIndexed(const Folder& folder, CheckpointBuilder& builder);

/// The variant that writes each rank's boxes as safetensors files, with no index.
bool isFragmentName(std::string_view name);
bool recognisesFragments(const Folder& folder, const std::string& chosen);
void readFragments(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder);
/// Warns if a safetensors file that was opened alone holds only one rank's boxes.
void warnIfFragment(const std::string& file, CheckpointBuilder& builder);

Format descriptor();
Format fragmentsDescriptor();

} // namespace wscope::dcp
