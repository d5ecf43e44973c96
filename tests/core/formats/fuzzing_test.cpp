#include "tests/core/formats/test_files.h"
#include "tests/fuzz/targets.h"

#include <random>

namespace wscope::test_files {
namespace {

class Mutations : public testing::TestWithParam<unsigned> {};

/// Anything but an Error is a fault: another exception, a crash, or a report from the sanitizers.
TEST_P(Mutations, AreReadOrRefused)
{
    std::mt19937 random(GetParam());
    for (const auto& [target, file] : {std::pair{"zip", "pt-sparse/model.pt"},
                                       {"zip", "pt-quantized/model.pt"},
                                       {"pickle", "pt-legacy-views/views.pt"},
                                       {"tar", "../seeds/tar-container.pth"},
                                       {"recipe", "../recipes/version-1.json"},
                                       {"safetensors", "st-float4/fp4.safetensors"},
                                       {"gguf", "gguf-alignment/model.gguf"},
                                       {"numpy", "npz-compressed/arrays.npz"},
                                       {"numpy", "../seeds/objects.npy"},
                                       {"flax", "../frameworks/flax-chunked/flax_model.msgpack"},
                                       {"onnx", "../frameworks/onnx-typed-fields/model.onnx"},
                                       {"onnx", "../frameworks/variant-onnx-sparse/model.onnx"},
                                       {"pt2", "../frameworks/pt2-model/model.pt2"},
                                       {"tensorflow", "../frameworks/tf-sliced/run/model.ckpt.index"},
                                       {"zarr3", "../frameworks/variant-zarr3-plain/checkpoint/first/zarr.json"},
                                       {"ocdbt", "../seeds/database.ocdbt"},
                                       {"dcp", "dcp-mixed-entries/checkpoint/.metadata"},
                                       {"offload", "offload-safetensors/offload/index.json"}}) {
        const std::string original = contentOf(corpusPath(file));
        for (int trial = 0; trial < 60; ++trial) {
            std::string input = original;
            char& byte = input[random() % (trial % 2 == 0 ? input.size() : std::min<std::size_t>(input.size(), 700))];
            byte = static_cast<char>(trial % 3 == 0 ? random() : byte + random() % 5 - 2);
            EXPECT_NO_THROW(fuzz::run(target, input)) << file << ", trial " << trial;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Seeded, Mutations, testing::Values(1U));

TEST(Fuzzing, InputsThatFoundFaultsAreNowHandled)
{
    std::size_t inputs = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/fuzz/regressions")) {
        if (entry.is_regular_file()) {
            const std::string target = entry.path().parent_path().filename().string();
            EXPECT_NO_THROW(fuzz::run(target, contentOf(entry.path().string()))) << entry.path();
            ++inputs;
        }
    }
    EXPECT_GT(inputs, 0);
}

} // namespace
} // namespace wscope::test_files
