#pragma once

#include "core/formats/opening/checkpoint_builder.h"

namespace wscope {

struct Format;

/// Reads one file into an empty builder, and returns the format that it turned out to have.
const Format& readFile(const ByteSourcePtr& file, CheckpointBuilder& builder);
struct FileContents {
    CheckpointBuilder builder;
    std::optional<Error> failure; // also in the builder, as damage
};

/// Reads several files side by side, each into a part of `whole`.
std::vector<FileContents> readFiles(const std::vector<std::string>& paths, const CheckpointBuilder& whole);

/// Says what a file is instead of a checkpoint: empty, a Git LFS pointer, a web page, an archive.
Error notACheckpoint(const ByteSource& file);
/// The first bytes, which are enough to recognise any format.
std::string headOf(const ByteSource& file);

} // namespace wscope
