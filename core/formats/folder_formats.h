#pragma once

#include "core/formats/folder.h"
#include "core/formats/reading.h"

namespace wscope {

/// A checkpoint of several files. `chosen` is the file in the folder that the user picked, or empty for the folder.
struct FolderFormat {
    bool (*recognises)(const Folder& folder, const std::string& chosen);
    void (*read)(const Folder& folder, const std::string& chosen, Reading& reading);
    bool hasVariants = false; // one folder can hold several, which the chosen file tells apart
};

/// Null if the folder is not a checkpoint itself, or the file stands alone.
const FolderFormat* folderFormatOf(const Folder& folder, const std::string& chosen = {});

} // namespace wscope
