#include "core/base/text.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/side_files/weight_files.h"

namespace wscope::gguf {
namespace {

/// ggml has only float32 kernels for vectors, such as norms and biases, and for the matrices of these modules, which
/// it adds, multiplies element by element or convolves with.
bool needsFloat32(const Tensor& tensor)
{
    constexpr std::array modules{"norm",
                                 "ffn_gate_inp",
                                 "conv1d",
                                 "shortconv.conv",
                                 "ssm_a",
                                 "ssm_d",
                                 "position_embd",
                                 "token_types",
                                 "time_mix_first",
                                 "time_mix_decay",
                                 "lerp",
                                 "time_mix_w0",
                                 "time_mix_a0",
                                 "time_mix_v0",
                                 "time_mix_k_k",
                                 "time_mix_k_a",
                                 "time_mix_r_k",
                                 "altup_correct_coef",
                                 "altup_predict_coef"};
    const Shape& shape = tensor.shape();
    const bool isVector = std::ranges::count_if(shape, [](std::uint64_t size) { return size > 1; }) <= 1;
    const std::string key = tensor.key + ".";
    return isVector || key.ends_with(".bias.") ||
           std::ranges::any_of(modules, [&](const std::string& name) { return contains(key, name + "."); }) ||
           contains(key, "_lerp_");
}

} // namespace

Format descriptor()
{
    return {
        .name = "gguf",
        .extensions = {".gguf"},
        .abilities = {.hasTypedMetadata = true, .usesGgmlNames = true},
        .folderReader = readerOfFolders<recognisesSplit, readSplit>(),
        .fileReader = readerOfFiles<recognises, read>(),
        .checkLoneFile = requireWholeSplit,
        .writers = {{.target = Target::GgufFile,
                     .label = "GGUF file",
                     .menuPlace = 50,
                     .layOut = layOutFile,
                     .reproduces = isOneFile,
                     .needsFloat32 = needsFloat32}},
        .nearestTarget = Target::GgufFile,
    };
}

} // namespace wscope::gguf
