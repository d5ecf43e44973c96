#include "core/base/text.h"
#include "core/containers/leveldb_table.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/tensorflow/tensorflow.h"

namespace wscope::tensorflow {
namespace {

bool isSavedModel(const Folder& folder, const std::string& chosen)
{
    if (!chosen.empty()) {
        return chosen == "saved_model.pb" || chosen == "saved_model.pbtxt";
    }
    return folder.hasFile("saved_model.pb") || folder.hasFile("saved_model.pbtxt");
}

/// The text file "checkpoint" names the latest save, often by a path on another machine.
std::optional<std::string> latestPrefix(const Folder& folder)
{
    static const NamePattern latest(R"re((?s)model_checkpoint_path: "(?:[^"\n]*[/\\])?([^"/\\\n]+)".*)re");
    const auto groups = latest.groups(headOf(*openBytes(folder.path("checkpoint"))));
    return groups ? std::optional(groups->front()) : std::nullopt;
}

/// The name that the chosen file shares with the rest of its checkpoint.
std::optional<std::string> prefixOf(const Folder& folder, const std::string& chosen)
{
    static const NamePattern data(R"((.+)\.data-\d{5}-of-\d{5})");
    if (const auto groups = data.groups(chosen)) {
        return groups->front();
    }
    if (chosen == "checkpoint") {
        return latestPrefix(folder);
    }
    std::string stem = chosen.substr(0, chosen.rfind('.'));
    if (chosen.ends_with(".meta") && folder.hasFile(stem + std::string(indexExtension))) {
        return stem;
    }
    const bool isIndex = chosen.ends_with(indexExtension) && (isLevelDbTable(*openBytes(folder.path(chosen))) ||
                                                              folder.hasFile(stem + ".data-00000-of-00001"));
    return isIndex ? std::optional(stem) : std::nullopt;
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    return isSavedModel(folder, chosen) || prefixOf(folder, chosen);
}

void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder)
{
    if (isSavedModel(folder, chosen)) {
        builder.describe("TensorFlow SavedModel");
        readBundle(folder.path("variables/variables"), builder);
        return;
    }
    const std::string prefix = folder.path(prefixOf(folder, chosen).value_or(""));
    builder.checkpoint.location = prefix + std::string(indexExtension);
    builder.describe("TensorFlow checkpoint");
    readBundle(prefix, builder);
}

} // namespace

Format descriptor()
{
    return {
        .name = "tensorflow",
        .extensions = {indexExtension},
        .abilities = {.sortsKeys = true},
        .folderReader = readerOfFolders<recognises, read>(),
    };
}

} // namespace wscope::tensorflow
