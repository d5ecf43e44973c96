#include "core/export/options.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope {
namespace {

struct FileKind {
    std::string_view extension;
    Target target;
    std::string_view format;
};

constexpr auto fileKinds = std::to_array<FileKind>({
    {".safetensors", Target::SafetensorsFile, "safetensors"},
    {".pt", Target::PytorchFile, "pytorch"},
    {".pth", Target::PytorchFile, "pytorch"},
    {".bin", Target::PytorchFile, "pytorch"},
    {".ckpt", Target::PytorchFile, "pytorch"},
    {".npy", Target::NpyFile, "npy"},
    {".npz", Target::NpzFile, "npz"},
    {".gguf", Target::GgufFile, "gguf"},
});

constexpr auto folderKinds = std::to_array<std::pair<std::string_view, Target>>({
    {"safetensors", Target::SafetensorsFolder},
    {"pytorch", Target::PytorchFolder},
    {"dcp", Target::DcpFolder},
    {"offload", Target::OffloadFolder},
});

} // namespace

Target targetFor(std::string_view output, std::string_view format)
{
    const std::string name = toLower(output);
    const std::string wanted = toLower(format);
    const auto* file =
        std::ranges::find_if(fileKinds, [&](const FileKind& kind) { return name.ends_with(kind.extension); });
    if (file != fileKinds.end()) {
        if (!wanted.empty() && wanted != file->format) {
            throw Error(ErrorKind::Invalid, std::string(output),
                        fmt::format("a {} file cannot hold the format '{}'", file->extension, format),
                        "name a folder, or leave --format out");
        }
        return file->target;
    }
    for (const auto& [folderFormat, target] : folderKinds) {
        if (wanted.empty() || wanted == folderFormat) {
            return target;
        }
    }
    throw Error(ErrorKind::Invalid, "--format", fmt::format("a folder cannot hold '{}'", format),
                "say safetensors, pytorch, dcp or offload, or end the output's name with the file's extension");
}

std::string_view nameOf(OverflowPolicy policy)
{
    constexpr std::array names{"error", "clamp", "keep-dtype", "allow"};
    return names[static_cast<std::size_t>(policy)];
}

} // namespace wscope
