#pragma once

#include "core/export/plan/output_place.h"
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Putting finished files in the output's place, so that an older output is replaced whole or not at all.
namespace wscope {

/// True for an existing folder that cannot be swapped for another: a mount point, or the working directory.
bool mustStageInside(const std::filesystem::path& output);

/// A link at `output` is replaced, not followed.
void publishFile(const std::filesystem::path& staged, const std::filesystem::path& output);

struct FolderPublication {
    std::filesystem::path staged;
    std::filesystem::path output;
    std::filesystem::path spare;      // an unused path on the same file system
    std::vector<std::string> names;   // of the new files, with an index last
    std::vector<std::string> retired; // files of the older output to remove; all others stay
};

/// Swaps the folders in one step where the system can, and otherwise moves file by file, undoing it on failure.
void publishFolder(const FolderPublication& publication);
/// If a process died while moving file by file, this puts back what it had moved aside.
void restoreInterruptedPublishing(const std::filesystem::path& spare, const std::filesystem::path& output);

} // namespace wscope
