#include "core/formats/opening/file_formats.h"
#include "core/formats/pytorch/state_walker.h"
#include "core/formats/torch_archives/torch_archives.h"

#include <algorithm>

namespace wscope::torch_archives {
namespace {

constexpr std::string_view marker = "/.data/extern_modules";

/// The folder around all members, with its slash.
std::optional<std::string> rootOf(const ZipArchive& archive)
{
    for (const ZipEntry& entry : archive.entries()) {
        if (entry.name.ends_with(marker)) {
            return std::string(entry.name.substr(0, entry.name.size() - marker.size() + 1));
        }
    }
    return std::nullopt;
}

bool recognises(const Candidate& candidate)
{
    return candidate.zip() && rootOf(*candidate.zip());
}

/// A resource may have any name. Of the package's own records, only TorchScript's modules are pickles with weights.
bool isPickle(const ZipArchive& archive, const ZipEntry& entry, std::string_view name)
{
    if (name.starts_with(".data/")) {
        return name.starts_with(".data/ts_code/") && name.ends_with("/data.pkl");
    }
    const std::string head = name.ends_with(".py") ? "" : headOf(*archive.open(entry));
    return head.starts_with('\x80') && pytorch::TorchFile::isPickle(head);
}

/// "model.weights" for "model/weights.pkl".
std::string prefixOf(std::string_view name)
{
    name.remove_prefix(name.starts_with(".data/") ? 6 : 0);
    const std::size_t dot = name.rfind('.');
    std::string prefix(name.substr(0, dot > name.rfind('/') + 1 ? dot : name.size()));
    std::ranges::replace(prefix, '/', '.');
    return prefix;
}

void read(const Candidate& candidate, CheckpointBuilder& builder)
{
    const ZipArchive& archive = *candidate.zip();
    const std::string root = rootOf(archive).value_or("");
    std::vector<std::pair<std::string, CheckpointBuilder>> parts;
    for (const ZipEntry& entry : archive.entries()) {
        builder.job().throwIfStopped();
        if (!entry.name.starts_with(root) || !isPickle(archive, entry, entry.name.substr(root.size()))) {
            continue;
        }
        CheckpointBuilder& part = parts.emplace_back(prefixOf(entry.name.substr(root.size())), builder.part()).second;
        part.attempt([&] {
            pytorch::TorchFile file(candidate.zip(), entry, root + ".data/");
            pytorch::TensorFinder tensors(file);
            pytorch::StateWalker(tensors, part).walk(file.root());
        });
    }
    const auto hasTensors = [](const auto& part) { return !part.second.checkpoint.tensors.empty(); };
    const bool hasOneModel = std::ranges::count_if(parts, hasTensors) == 1;
    for (auto& part : parts) {
        const std::string prefix = hasOneModel && hasTensors(part) ? "" : part.first;
        builder.absorb(std::move(part.second), prefix);
    }
    builder.describe("torch.package archive");
}

} // namespace

Format packageDescriptor()
{
    return {.name = "torch-package", .extensions = {".package"}, .fileReader = {recognises, read}};
}

} // namespace wscope::torch_archives
