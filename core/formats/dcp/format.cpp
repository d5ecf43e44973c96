#include "core/formats/dcp/dcp.h"
#include "core/formats/dcp/writer.h"

namespace wscope::dcp {
namespace {

bool isPlainAndIndexed(const Checkpoint& checkpoint)
{
    return checkpoint.findFile(indexName) != nullptr && checkpoint.ownLoader.empty();
}

} // namespace

Format descriptor()
{
    return {
        .name = "dcp",
        .folderReader = readerOfFolders<recognises, read>(),
        .writers = {{.target = Target::DcpFolder,
                     .label = "PyTorch distributed checkpoint",
                     .format = "dcp",
                     .menuPlace = 80,
                     .splits = true,
                     .takesSideFiles = true,
                     .layOut = layOutFolder,
                     .reproduces = isPlainAndIndexed}},
        .nearestTarget = Target::DcpFolder,
    };
}

Format fragmentsDescriptor()
{
    return {
        .name = "dcp",
        .abilities = {.sortsKeys = true},
        .folderReader = readerOfFolders<recognisesFragments, readFragments>(),
    };
}

} // namespace wscope::dcp
