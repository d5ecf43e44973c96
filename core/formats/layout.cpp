#include "core/formats/layout.h"

#include "core/base/text.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/dcp/writer.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/huggingface/writer.h"
#include "core/formats/numpy/writer.h"
#include "core/formats/offload/offload.h"
#include "core/formats/pytorch/writer.h"
#include "core/formats/safetensors/writer.h"

#include <array>

namespace wscope {
namespace {

struct Writer {
    TargetInfo info;
    Layout (*layOut)(const Checkpoint& checkpoint, const LayoutOptions& options);
};

constexpr auto writers = std::to_array<Writer>({
    {{Target::SafetensorsFile, "safetensors file", "", ".safetensors", false}, safetensors::layOutFile},
    {{Target::PytorchFile, "PyTorch file", "", ".pt", false}, pytorch::layOutFile},
    {{Target::NpyFile, "NumPy array", "", ".npy", false}, numpy::layOutNpy},
    {{Target::NpzFile, "NumPy archive", "", ".npz", false}, numpy::layOutNpz},
    {{Target::GgufFile, "GGUF file", "", ".gguf", false}, gguf::layOutFile},
    {{Target::SafetensorsFolder, "Hugging Face folder (safetensors)", "safetensors", "", true},
     huggingface::layOutSafetensors},
    {{Target::PytorchFolder, "Hugging Face folder (PyTorch)", "pytorch", "", true}, huggingface::layOutPytorch},
    {{Target::DcpFolder, "PyTorch distributed checkpoint", "dcp", "", true}, dcp::layOutFolder},
    {{Target::OffloadFolder, "accelerate offload folder", "offload", "", false}, offload::layOutFolder},
});

constexpr auto targets = [] {
    std::array<TargetInfo, writers.size()> infos{};
    std::ranges::transform(writers, infos.begin(), &Writer::info);
    return infos;
}();

static_assert(std::ranges::is_sorted(targets, {}, &TargetInfo::target), "the table is indexed by Target");

/// What the folder's indexes name. An index cannot claim a file of another kind.
std::unordered_set<std::string> indexedFiles(const Folder& folder)
{
    std::unordered_set<std::string> names;
    for (const Entry& entry : folder.entries()) {
        if (huggingface::isIndexName(entry.name)) {
            failureOf([&] {
                for (const std::string& shard : huggingface::shardsOf(readJson(*openBytes(folder.path(entry.name))))) {
                    if (contains(entry.name, shard.substr(std::min(shard.rfind('.'), shard.size())) + ".index") &&
                        contains(shard, ".")) {
                        names.insert(shard);
                    }
                }
            });
        }
    }
    const Value offloaded = offload::indexIn(folder);
    for (const auto& [key, entry] : offloaded.fields()) {
        names.emplace(offload::indexName);
        if (!entry["safetensors_file"].isText()) {
            names.insert(key + ".dat");
        }
    }
    return names;
}

} // namespace

std::span<const TargetInfo> allTargets()
{
    return targets;
}

const TargetInfo& infoOf(Target target)
{
    return targets[static_cast<std::size_t>(target)];
}

Layout layOut(const Checkpoint& checkpoint, Target target, const LayoutOptions& options)
{
    return writers[static_cast<std::size_t>(target)].layOut(checkpoint, options);
}

std::vector<std::string> weightFilesIn(const std::string& folder)
{
    const Folder place(folder);
    const std::unordered_set<std::string> indexed = indexedFiles(place);
    std::vector<std::string> names;
    for (const Entry& entry : place.entries()) {
        if (!entry.isFolder &&
            (indexed.contains(entry.name) || huggingface::isWeightsName(entry.name) ||
             huggingface::isIndexName(entry.name) || dcp::isOwnName(entry.name) || dcp::isFragmentName(entry.name))) {
            names.push_back(entry.name);
        }
    }
    return names;
}

} // namespace wscope
