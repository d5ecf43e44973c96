#pragma once

#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/opening/folder.h"

/// Layouts that cannot be merged. They are named, and one rank's piece is never passed off as the whole.
namespace wscope {

/// `whole` completes "one rank's piece of …".
Finding rankPieceFinding(const std::string& file, std::string_view whole, std::vector<std::string> keys = {});
/// Adds that finding if the file's name and neighbours give it away.
void warnIfRankPiece(const Folder& folder, const std::string& name, CheckpointBuilder& builder);

/// Why the folder's checkpoint cannot be opened, if it is of such a layout.
std::optional<Error> unmergeableLayout(const Folder& folder);

} // namespace wscope
