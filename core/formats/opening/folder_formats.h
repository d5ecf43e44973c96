#pragma once

#include "core/formats/opening/folder.h"
#include "core/formats/opening/reading.h"

namespace wscope {

/// A checkpoint of several files. `chosen` is the file in the folder that the user picked, or empty for the folder.
/// Where the folder alone would lead to another checkpoint, `read` makes the chosen file the location.
struct FolderFormat {
    bool (*recognises)(const Folder& folder, const std::string& chosen);
    void (*read)(const Folder& folder, const std::string& chosen, Reading& reading);
};

/// Null if the folder is not a checkpoint itself, or the file stands alone.
const FolderFormat* folderFormatOf(const Folder& folder, const std::string& chosen = {});

} // namespace wscope
