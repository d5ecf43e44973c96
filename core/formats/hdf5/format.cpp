#include "core/containers/zip.h"
#include "core/formats/hdf5/hdf5.h"
#include "core/formats/opening/tree_path.h"

#include <algorithm>

namespace wscope::hdf5 {
namespace {

constexpr std::string_view magic = "\x89HDF\r\n\x1A\n";
constexpr std::string_view weightsMember = "model.weights.h5";

bool recognisesFile(const Candidate& candidate)
{
    if (candidate.head().starts_with(magic)) {
        return true;
    }
    // A user block may come first.
    const ByteSourcePtr& file = candidate.file();
    for (std::uint64_t offset = 512; file && offset + magic.size() <= file->size(); offset *= 2) {
        if (readString(*file, offset, magic.size()) == magic) {
            return true;
        }
    }
    return false;
}

void readPlain(const Candidate& candidate, CheckpointBuilder& builder)
{
    readGroups(candidate.file(), builder);
    const Checkpoint& found = builder.checkpoint;
    const bool isKeras = found.findValue("keras_version") != nullptr || found.findValue("vars.name") != nullptr;
    builder.describe(isKeras ? "Keras (HDF5)" : "HDF5");
}

/// An archive that was packed again may have a folder around its members.
const ZipEntry* weightsIn(const ZipArchive& archive)
{
    const auto found = std::ranges::find_if(
        archive.entries(), [](const ZipEntry& entry) { return baseName(entry.name) == weightsMember; });
    return found == archive.entries().end() ? nullptr : &*found;
}

bool recognisesArchive(const Candidate& candidate)
{
    return candidate.zip() && weightsIn(*candidate.zip()) != nullptr;
}

void readArchive(const Candidate& candidate, CheckpointBuilder& builder)
{
    const ZipArchive& archive = *candidate.zip();
    const ZipEntry& weights = *weightsIn(archive);
    builder.describe("Keras archive");
    readGroups(archive.open(weights), builder);
    const std::string folder(weights.name.substr(0, weights.name.size() - weightsMember.size()));
    for (const char* stem : {"metadata", "config"}) {
        if (const ZipEntry* entry = archive.find(folder + stem + ".json")) {
            builder.attempt([&] { addJsonAt(TreePath().child(stem), readJson(*archive.open(*entry)), builder); });
        }
    }
}

} // namespace

Format descriptor()
{
    return {
        .name = "hdf5",
        .extensions = {".h5", ".hdf5"},
        .abilities = {.sortsKeys = true},
        .fileReader = {recognisesFile, readPlain},
        .nearestTarget = Target::SafetensorsFile,
    };
}

Format kerasDescriptor()
{
    return {
        .name = "keras",
        .extensions = {".keras"},
        .abilities = {.sortsKeys = true},
        .fileReader = {recognisesArchive, readArchive},
        .nearestTarget = Target::SafetensorsFile,
    };
}

} // namespace wscope::hdf5
