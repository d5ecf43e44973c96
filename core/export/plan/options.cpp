#include "core/export/plan/options.h"

#include "core/base/text.h"

#include "core/formats/formats.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope {
namespace {

Target fileTargetFor(std::string_view output, const Format& own, const std::string& wanted)
{
    if (own.writers.empty()) {
        throw Error(ErrorKind::Unsupported, std::string(output),
                    fmt::format("the format '{}' cannot be written", own.name),
                    "name a .safetensors file, or a folder");
    }
    if (!wanted.empty() && wanted != own.name) {
        throw Error(ErrorKind::Invalid, std::string(output),
                    fmt::format("a {} file cannot hold the format '{}'", output.substr(output.rfind('.')), wanted),
                    "name a folder, or leave --format out");
    }
    return own.writers.front().target;
}

Target folderTargetFor(const std::string& wanted)
{
    std::vector<std::string_view> words;
    for (const TargetInfo& info : allTargets()) {
        if (info.isFolder()) {
            if (wanted == info.format) {
                return info.target;
            }
            words.push_back(info.format);
        }
    }
    throw Error(
        ErrorKind::Invalid, "--format", fmt::format("a folder cannot hold '{}'", wanted),
        fmt::format("say one of {}, or end the output's name with the file's extension", fmt::join(words, ", ")));
}

} // namespace

Target targetFor(std::string_view output, std::string_view format)
{
    if (const Format* own = formatByExtension(output)) {
        return fileTargetFor(output, *own, toLower(format));
    }

    return format.empty() ? Target::SafetensorsFolder : folderTargetFor(toLower(format));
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
    option("--recipe", options.recipe);
    each("--set", options.set);
    each("--unset", options.unset);
    each("--keys", options.selection.keys);
    each("--drop", options.selection.drop);
    option("--preset", options.inference ? "inference" : "");
    option("--config-from", options.sideFilesFrom);
    option("--root", options.root);
    option("--layout", options.transformersLayout ? "huggingface" : "");
    option("--like", options.like);
    flag("--fill-missing", options.fillMissing);
    each("--rename", options.renames);
    const std::string_view dtype = options.dtype ? nameOf(*options.dtype) : "";
    option("--dtype", options.dtypeFromConfig ? "config" : dtype);
    option("--quantize", options.quantize);
    option("--dtype-like", options.dtypeLike);
    for (const CastRule& rule : options.casts) {
        option("--cast", fmt::format("{}={}", rule.glob, rule.dtype ? nameOf(*rule.dtype) : "keep"));
    }
    option("--on-overflow", options.onOverflow == OverflowPolicy::Error ? "" : nameOf(options.onOverflow));
    flag("--partial", options.partial);
    flag("--overwrite", options.overwrite);
    flag("--verify", options.verify);
    flag("--resume", options.resume);
    option("--memory", options.memoryBytes == 0 ? "" : std::to_string(options.memoryBytes));
    return words;
}

} // namespace wscope
