#include "core/formats/deepspeed/deepspeed.h"

namespace wscope::deepspeed {

Format descriptor()
{
    return {
        .name = "deepspeed",
        .abilities = {.hasMasterWeights = true},
        .folderReader = readerOfFolders<recognises, read>(),
    };
}

} // namespace wscope::deepspeed
