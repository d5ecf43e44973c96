#pragma once

#include "core/formats/opening/reading.h"

namespace wscope {

/// Reads one file into an empty reading, whichever format its content has.
void readFile(const ByteSourcePtr& file, Reading& reading);
struct FileReading {
    Reading reading;
    std::optional<Error> failure; // also in the reading, as damage
};

/// Reads several files side by side, each into a part of `whole`.
std::vector<FileReading> readFiles(const std::vector<std::string>& paths, const Reading& whole);

/// Says what a file is instead of a checkpoint: empty, a Git LFS pointer, a web page, an archive.
Error notACheckpoint(const ByteSource& file);
/// The first bytes, which are enough to recognise any format.
std::string headOf(const ByteSource& file);

} // namespace wscope
