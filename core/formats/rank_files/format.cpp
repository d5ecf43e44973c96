#include "core/formats/rank_files/rank_files.h"

namespace wscope::rank_files {

Format descriptor()
{
    return {
        .name = "ranks",
        .folderReader = readerOfFolders<recognises, read>(),
    };
}

} // namespace wscope::rank_files
