#include "core/formats/offload/offload.h"

namespace wscope::offload {

Format descriptor()
{
    return {
        .name = "offload",
        .abilities = {.pointsIntoOtherFiles = true},
        .folderReader = readerOfFolders<recognises, read>(),
        .writers = {{.target = Target::OffloadFolder,
                     .label = "accelerate offload folder",
                     .format = "offload",
                     .menuPlace = 90,
                     .pointsIntoSource = true,
                     .layOut = layOutFolder,
                     .reproduces = [](const Checkpoint&) { return true; }}},
    };
}

} // namespace wscope::offload
