#include "core/base/text.h"
#include "core/export/plan/options.h"
#include "core/formats/side_files/training_files.h"
#include "core/formats/side_files/weight_files.h"
#include "core/io/location.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

bool hasSavedValues(const Checkpoint& checkpoint)
{
    return std::ranges::find(checkpoint.values, ValueOrigin::State, &PlainValue::origin) != checkpoint.values.end();
}

std::vector<const CheckpointFile*> dataFilesOf(const Checkpoint& checkpoint)
{
    std::vector<const CheckpointFile*> files = ownFilesOf(checkpoint);
    const TrainingFiles training(checkpoint);
    std::erase_if(files, [&](const CheckpointFile* file) {
        return file->role != FileRole::Data || (checkpoint.format == "huggingface" && training.includes(*file));
    });
    return files;
}

/// A folder export has no place for other saved values, such as ZeRO's, and writes only the weights that a
/// loader takes by default.
bool fitsModelFolder(const Checkpoint& checkpoint)
{
    const TrainingFiles training(checkpoint);
    return !contains(familyOf(checkpoint), ".") && checkpoint.findFile(baseName(checkpoint.location)) == nullptr &&
           std::ranges::all_of(checkpoint.values, [&](const PlainValue& value) {
               return value.origin != ValueOrigin::State || training.holds(value);
           });
}

/// The target that gives the same layout back, if there is one.
std::optional<Target> ownTarget(const Checkpoint& checkpoint)
{
    const std::string& format = checkpoint.format;
    const std::vector<const CheckpointFile*> files = dataFilesOf(checkpoint);
    const bool isOneFile = files.size() == 1;
    if (format == "huggingface" && !files.empty() && fitsModelFolder(checkpoint)) {
        return files.front()->name.ends_with(".bin") ? Target::PytorchFolder : Target::SafetensorsFolder;
    }
    if (format == "dcp" && checkpoint.findFile(".metadata") != nullptr && checkpoint.ownLoader.empty()) {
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
    if (const std::vector<const CheckpointFile*> files = dataFilesOf(checkpoint); files.size() > 1) {
        save.options.layout.maxShardBytes = std::ranges::max(files, {}, &CheckpointFile::size)->size;
    } else {
        save.options.layout.maxShardBytes = std::max(save.options.layout.maxShardBytes, std::uint64_t{1} << 50U);
    }
    return save;
}

} // namespace wscope
