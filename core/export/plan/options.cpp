#include "core/export/plan/options.h"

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
    {".pth.tar", Target::PytorchFile, "pytorch"},
    {".pt.tar", Target::PytorchFile, "pytorch"},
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

std::vector<std::string> convertArguments(const std::string& source, const ExportOptions& options)
{
    const auto asPath = [](const std::string& path) { return path.starts_with('-') ? "./" + path : path; };
    std::vector<std::string> words{"convert", asPath(source), asPath(options.output)};
    const auto flag = [&](const char* name, bool isSet) { words.insert(words.end(), isSet ? 1 : 0, name); };
    const auto option = [&](const std::string& name, std::string_view value) {
        if (value.starts_with('-')) {
            words.push_back(name + "=" + std::string(value));
        } else if (!value.empty()) {
            words.insert(words.end(), {name, std::string(value)});
        }
    };
    const auto each = [&](const std::string& name, const std::vector<std::string>& values) {
        std::ranges::for_each(values, [&](const std::string& value) { option(name, value); });
    };
    const TargetInfo& target = infoOf(options.target);
    option("--format", options.target == Target::SafetensorsFolder ? "" : target.format);
    flag("--file-per-tensor", target.splits && options.layout.filePerTensor);
    if (target.splits && !options.layout.filePerTensor &&
        options.layout.maxShardBytes != LayoutOptions{}.maxShardBytes) {
        const std::uint64_t bytes = options.layout.maxShardBytes;
        option("--max-shard-size",
               bytes % 1'000'000 == 0 ? fmt::format("{}MB", bytes / 1'000'000) : std::to_string(bytes));
    }
    each("--set", options.set);
    each("--unset", options.unset);
    each("--keys", options.selection.keys);
    each("--drop", options.selection.drop);
    option("--preset", options.inference ? "inference" : "");
    option("--config-from", options.sideFilesFrom);
    option("--root", options.root);
    each("--rename", options.renames);
    option("--dtype", options.dtypeFromConfig ? "config" : options.dtype ? nameOf(*options.dtype) : "");
    option("--dtype-like", options.dtypeLike);
    for (const CastRule& rule : options.casts) {
        option("--cast", fmt::format("{}={}", rule.glob, rule.dtype ? nameOf(*rule.dtype) : "keep"));
    }
    option("--on-overflow", options.onOverflow == OverflowPolicy::Error ? "" : nameOf(options.onOverflow));
    flag("--overwrite", options.overwrite);
    flag("--verify", options.verify);
    flag("--resume", options.resume);
    option("--memory", options.memoryBytes == 0 ? "" : std::to_string(options.memoryBytes));
    return words;
}

} // namespace wscope
