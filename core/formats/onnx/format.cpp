#include "core/base/text.h"
#include "core/formats/onnx/onnx.h"

namespace wscope::onnx {
namespace {

/// There is no magic number. A model starts with its small IR version, and then another of its fields.
bool recognisesModel(const Candidate& candidate)
{
    constexpr std::string_view laterTags = "\x12\x1A\x22\x28\x32\x3A\x42";
    const std::string& head = candidate.head();
    const auto isTagAt = [&](std::size_t i) {
        return i < head.size() && laterTags.find(head[i]) != std::string_view::npos;
    };
    if (isTagAt(2) && head[0] == '\x08' && head[1] > 0 && head[1] < 64) {
        return true;
    }
    return toLower(candidate.name()).ends_with(".onnx") && isTagAt(0);
}

void readFile(const Candidate& candidate, CheckpointBuilder& builder)
{
    readModel(candidate.file(), candidate.folder(), builder);
}

/// "model.onnx" for "model.onnx.data" or "model.onnx_data".
std::string modelOf(const std::string& dataFile)
{
    return dataFile.substr(0, dataFile.size() - std::string_view(".data").size());
}

bool recognisesData(const Folder& folder, const std::string& chosen)
{
    return (chosen.ends_with(".onnx.data") || chosen.ends_with(".onnx_data")) && folder.hasFile(modelOf(chosen));
}

void readFromData(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder)
{
    builder.checkpoint.location = folder.path(modelOf(chosen));
    readModel(builder.openFile(builder.checkpoint.location), folder, builder);
}

} // namespace

Format descriptor()
{
    return {
        .name = "onnx",
        .extensions = {".onnx"},
        .abilities = {.sortsKeys = true, .hasOneMainFile = true},
        .folderReader = readerOfFolders<recognisesData, readFromData>(),
        .fileReader = {recognisesModel, readFile},
        .nearestTarget = Target::SafetensorsFile,
    };
}

} // namespace wscope::onnx
