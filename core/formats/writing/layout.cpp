#include "core/formats/writing/layout.h"

#include "core/formats/dcp/writer.h"
#include "core/formats/gguf/gguf.h"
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

} // namespace wscope
