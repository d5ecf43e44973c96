#pragma once

#include "core/formats/format.h"
#include "core/formats/opening/tree_path.h"

namespace wscope::orbax {

constexpr std::string_view treeMetadataName = "_METADATA";
constexpr std::string_view aggregateName = "checkpoint";

/// True for the name of a folder that Orbax has not finished saving.
bool isUnfinished(std::string_view folderName);
/// True if the folder has the MessagePack file of older releases.
bool hasAggregate(const Folder& folder);
/// Lists the leaves of one saved tree under `root`.
void readTree(const Folder& folder, const TreePath& root, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::orbax
