#pragma once

#include "core/formats/format.h"

namespace wscope {

/// In the order in which they are tried.
std::span<const Format> allFormats();

/// The format of the checkpoint that a folder is, or that a file is one part of. Null if there is none.
const Format* folderFormatOf(const Candidate& candidate);
/// The format of one file by itself. Null if there is none.
const Format* fileFormatOf(const Candidate& candidate);
/// The format that a file's name suggests, whatever its case. Null if there is none.
const Format* formatByExtension(std::string_view name);
/// True for the name of a file that we read and do not write, for which formatByExtension gives null.
bool hasReadOnlyExtension(std::string_view name);
/// True if the name is that of a weights file in a format that we neither read nor write, such as "model.onnx".
bool hasForeignExtension(std::string_view name);

/// The target that gives a checkpoint's own layout back, if there is one.
std::optional<Target> ownTargetOf(const Checkpoint& checkpoint);
/// The target that keeps the most of a checkpoint whose own layout we cannot write.
Target nearestTargetOf(const Checkpoint& checkpoint);

} // namespace wscope
