#pragma once

#include "core/formats/opening/candidate.h"
#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/writing/layout.h"

namespace wscope {

struct FormatReader {
    bool (*recognises)(const Candidate& candidate) = nullptr;
    void (*read)(const Candidate& candidate, CheckpointBuilder& builder) = nullptr;
};

/// All that is known about a format. Each format's folder makes one in format.cpp, and formats.cpp lists them.
struct Format {
    std::string_view name; // stable, since `wscope ls --json` prints it
    /// Of a checkpoint in one file, in lower case. They guide searches and exports, but content decides how to read.
    std::vector<std::string_view> extensions;
    FormatAbilities abilities;
    /// Reads a checkpoint of several files, from its folder or any one of them. Where the folder alone would lead to
    /// another checkpoint, it makes the chosen file the location.
    FormatReader folderReader;
    /// Reads a single file, which may also be a shard of another format.
    FormatReader fileReader;
    /// Looks for signs that a file which was opened alone is only a part of a checkpoint.
    void (*checkLoneFile)(const std::string& path, CheckpointBuilder& builder) = nullptr;
    std::vector<TargetInfo> writers;
    /// What to save as when no writer gives the layout back, if a plain safetensors or PyTorch file will not do.
    std::optional<Target> nearestTarget;
};

/// Makes a folder reader of two functions that take the folder and the name of the chosen file.
template <auto Recognises, auto Read>
constexpr FormatReader readerOfFolders()
{
    return {[](const Candidate& candidate) { return Recognises(candidate.folder(), candidate.name()); },
            [](const Candidate& candidate, CheckpointBuilder& builder) {
                Read(candidate.folder(), candidate.name(), builder);
            }};
}

/// Makes a file reader of a function that takes the first bytes and one that takes the file.
template <auto Recognises, auto Read>
constexpr FormatReader readerOfFiles()
{
    return {[](const Candidate& candidate) { return Recognises(candidate.head()); },
            [](const Candidate& candidate, CheckpointBuilder& builder) { Read(candidate.file(), builder); }};
}

} // namespace wscope
