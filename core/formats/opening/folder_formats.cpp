#include "core/formats/opening/folder_formats.h"

#include "core/formats/dcp/dcp.h"
#include "core/formats/deepspeed/deepspeed.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/offload/offload.h"
#include "core/formats/rank_files/rank_files.h"

#include <array>

namespace wscope {
namespace {

// A whole model comes before the sharded state that a trainer may have left beside it.
constexpr auto folderFormats = std::to_array<FolderFormat>({
    {offload::recognises, offload::read},
    {gguf::recognisesSplit, gguf::readSplit},
    {dcp::recognisesFragments, dcp::readFragments},
    {huggingface::recognises, huggingface::read},
    {dcp::recognises, dcp::read},
    {deepspeed::recognises, deepspeed::read},
    {rank_files::recognises, rank_files::read},
});

} // namespace

const FolderFormat* folderFormatOf(const Folder& folder, const std::string& chosen)
{
    for (const FolderFormat& format : folderFormats) {
        if (format.recognises(folder, chosen)) {
            return &format;
        }
    }
    return nullptr;
}

} // namespace wscope
