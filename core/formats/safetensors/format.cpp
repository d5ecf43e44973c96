#include "core/formats/dcp/dcp.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/safetensors/writer.h"
#include "core/formats/side_files/weight_files.h"

namespace wscope::safetensors {

Format descriptor()
{
    return {
        .name = "safetensors",
        .extensions = {".safetensors", ".sft"},
        .abilities = {.sortsKeys = true, .hasTextMetadata = true},
        .fileReader = readerOfFiles<recognises, read>(),
        .checkLoneFile = dcp::warnIfFragment,
        .writers = {{.target = Target::SafetensorsFile,
                     .label = "safetensors file",
                     .menuPlace = 10,
                     .hasTextMetadata = true,
                     .layOut = layOutFile,
                     .reproduces = isOneFile}},
    };
}

} // namespace wscope::safetensors
