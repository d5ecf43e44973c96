#include "core/export/options.h"
#include "core/io/location.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

bool hasSavedValues(const Checkpoint& checkpoint)
{
    return std::ranges::find(checkpoint.values, ValueOrigin::State, &PlainValue::origin) != checkpoint.values.end();
}

std::size_t countDataFiles(const Checkpoint& checkpoint, std::string_view ending = {})
{
    return static_cast<std::size_t>(std::ranges::count_if(checkpoint.files, [&](const CheckpointFile& file) {
        // A file that an edit drew on is listed by its whole path.
        return file.role == FileRole::Data && file.name.ends_with(ending) && !file.name.starts_with('/') &&
               !isRemote(file.name);
    }));
}

/// The target that gives the same layout back, if there is one.
std::optional<Target> ownTarget(const Checkpoint& checkpoint)
{
    const std::string& format = checkpoint.format;
    const bool isOneFile = countDataFiles(checkpoint) == 1;
    if (format == "huggingface" && !hasSavedValues(checkpoint)) {
        return countDataFiles(checkpoint, ".bin") > 0 ? Target::PytorchFolder : Target::SafetensorsFolder;
    }
    if (format == "dcp" && checkpoint.findFile(".metadata") != nullptr) {
        return Target::DcpFolder;
    }
    for (const auto& [name, target] : {std::pair("safetensors", Target::SafetensorsFile),
                                       {"pytorch", Target::PytorchFile},
                                       {"gguf", Target::GgufFile},
                                       {"npz", Target::NpzFile},
                                       {"npy", Target::NpyFile}}) {
        if (format == name && isOneFile && (target != Target::NpyFile || checkpoint.tensors.size() == 1)) {
            return target;
        }
    }
    return format == "offload" ? std::optional(Target::OffloadFolder) : std::nullopt;
}

} // namespace

SaveFormat saveFormatOf(const Checkpoint& checkpoint)
{
    SaveFormat save;
    const std::optional<Target> own = ownTarget(checkpoint);
    save.isSourceFormat = own.has_value();
    save.options.target = own.value_or(checkpoint.format == "gguf"  ? Target::GgufFile
                                       : checkpoint.format == "dcp" ? Target::DcpFolder
                                       : hasSavedValues(checkpoint) ? Target::PytorchFile
                                                                    : Target::SafetensorsFile);
    if (!own) {
        save.explanation =
            fmt::format("Weightscope cannot write this layout ({}), so it will write one {} with the same keys.",
                        checkpoint.description, infoOf(save.options.target).label);
    }
    // Shards stay about as large as they were.
    if (countDataFiles(checkpoint) > 1) {
        save.options.layout.maxShardBytes = std::ranges::max(checkpoint.files, {}, [](const CheckpointFile& file) {
                                                return file.role == FileRole::Data ? file.size : 0;
                                            }).size;
    } else {
        save.options.layout.maxShardBytes = std::max(save.options.layout.maxShardBytes, std::uint64_t{1} << 50U);
    }
    return save;
}

} // namespace wscope
