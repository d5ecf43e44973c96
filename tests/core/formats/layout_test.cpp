#include "core/base/json.h"
#include "core/containers/zip.h"
#include "core/formats/side_files/weight_files.h"
#include "core/formats/writing/zip_layout.h"
#include "core/io/location.h"
#include "tests/core/formats/test_files.h"

#include <fmt/format.h>
#include <fstream>

namespace wscope::test_files {
namespace {

using testing::ElementsAre;
using testing::Key;
using testing::UnorderedElementsAre;

Checkpoint roundTrip(const Sandbox& sandbox, const Checkpoint& source, Target target, const LayoutOptions& options = {})
{
    return openCheckpoint(sandbox.write(infoOf(target).label, layOut(source, target, options)));
}

void expectSameTensors(const Checkpoint& copy, const Checkpoint& source)
{
    ASSERT_EQ(copy.tensors.size(), source.tensors.size());
    for (const Tensor& tensor : source.tensors) {
        const Tensor* other = copy.findTensor(tensor.key);
        ASSERT_NE(other, nullptr) << tensor.key;
        EXPECT_EQ(other->dtype(), tensor.dtype()) << tensor.key;
        EXPECT_EQ(other->shape(), tensor.shape()) << tensor.key;
        EXPECT_EQ(bytesOf(*other->values), bytesOf(*tensor.values)) << tensor.key;
    }
}

TEST(Layout, EveryTargetGivesBackTheSameTensors)
{
    for (const char* name : {"pt-views", "zero-stage3-fp32", "fsdp-v2-tensor-parallel", "st-basic"}) {
        const Checkpoint source = openCheckpoint(corpusPath(name));
        const Sandbox sandbox;
        for (const TargetInfo& target : allTargets()) {
            SCOPED_TRACE(fmt::format("{} to {}", name, target.label));
            const bool widens = target.target == Target::NpzFile &&
                                std::ranges::count(source.tensors, DType::BFloat16, &Tensor::dtype) > 0;
            if (target.target != Target::NpyFile && target.target != Target::GgufFile && !widens) {
                expectSameTensors(roundTrip(sandbox, source, target.target, {.maxShardBytes = 2000}), source);
            }
        }
    }
}

TEST(Layout, APytorchFileKeepsNestingValuesAndTies)
{
    for (const char* name : {"pt-training-checkpoint", "pt-list", "pt-dtypes-v3", "pt-quantized", "pt-shared-storage",
                             "dcp-mixed-entries"}) {
        SCOPED_TRACE(name);
        const Sandbox sandbox;
        const Checkpoint source = openCheckpoint(corpusPath(name));
        const Checkpoint copy = roundTrip(sandbox, source, Target::PytorchFile);
        expectSameTensors(copy, source);
        for (const Tensor& tensor : source.tensors) {
            EXPECT_EQ(copy.findTensor(tensor.key)->nesting, tensor.nesting) << tensor.key;
            const Tensor& first = *std::ranges::find(source.tensors, tensor.stored, &Tensor::stored);
            EXPECT_EQ(copy.findTensor(tensor.key)->stored, copy.findTensor(first.key)->stored) << tensor.key;
        }
        for (const PlainValue& value : source.values) {
            ASSERT_NE(copy.findValue(value.key), nullptr) << value.key;
            EXPECT_EQ(copy.findValue(value.key)->value, value.value) << value.key;
        }
    }
}

TEST(Layout, GgufComesOutByteForByte)
{
    for (const char* name : {"gguf-metadata", "gguf-alignment", "gguf-blocks-k"}) {
        const Sandbox sandbox;
        const Checkpoint source = openCheckpoint(corpusPath(name));
        EXPECT_EQ(contentOf(sandbox.write("copy", layOut(source, Target::GgufFile))), contentOf(source.location))
            << name;
    }
    const Sandbox sandbox;
    Checkpoint split = openCheckpoint(corpusPath("gguf-split"));
    expectSameTensors(roundTrip(sandbox, split, Target::GgufFile), split);
    split.values.push_back({"small", {}, 300, ValueOrigin::GgufHeader, "uint8"});
    expectError([&] { layOut(split, Target::GgufFile); }, ErrorKind::Invalid, "300 does not fit");
}

TEST(Layout, NumpyWidensWhatItLacksAndSaysSo)
{
    const Sandbox sandbox;
    Checkpoint source = openCheckpoint(corpusPath("zero-stage2-bf16"));
    expectError([&] { layOut(source, Target::NpyFile); }, ErrorKind::Invalid, "one tensor");
    source.tensors = {*source.findTensor("model.up.weight")};
    const Layout layout = layOut(source, Target::NpyFile);
    EXPECT_THAT(layout.notes, ElementsAre(testing::HasSubstr("no bfloat16")));
    EXPECT_EQ(numbersOf(openCheckpoint(sandbox.write("one", layout)).tensors[0].values),
              numbersOf(source.tensors[0].values));
}

TEST(Layout, AFolderRewritesOnlyTheEditedSideFile)
{
    const Sandbox sandbox;
    Checkpoint source = openCheckpoint(corpusPath("hf-tied-bin/model"));
    source.values.push_back({.key = "config.dtype", .value = "bfloat16", .origin = ValueOrigin::SideFile});
    const Checkpoint copy = roundTrip(sandbox, source, Target::SafetensorsFolder);
    const auto textOf = [](const Checkpoint& folder, std::string_view name) {
        return contentOf(folder.findFile(name)->bytes->name());
    };
    EXPECT_EQ(parseJson(textOf(copy, "config.json"), ""),
              parseJson(textOf(source, "config.json"), "").with("dtype", "bfloat16"));
    EXPECT_EQ(copy.findTensor("lm_head.weight"), nullptr);
    const Checkpoint untouched = openCheckpoint(corpusPath("hf-single/model"));
    EXPECT_EQ(textOf(roundTrip(sandbox, untouched, Target::PytorchFolder), "config.json"),
              textOf(untouched, "config.json"));
}

TEST(Layout, FilesNamedAfterKeysAreSafeAndDistinct)
{
    Checkpoint source;
    for (const char* key : {"../up", "w", "W", "model", "", "con", "a/b", "a%2Fb"}) {
        source.tensors.push_back(makeTensor(key, floatSource({1}, {static_cast<float>(source.tensors.size())})));
    }
    const Sandbox sandbox;
    const Checkpoint copy = roundTrip(sandbox, source, Target::SafetensorsFolder, {.filePerTensor = true});
    expectSameTensors(copy, source);
    EXPECT_EQ(listFolder(sandbox.path()).size(), 1U);
    EXPECT_EQ(listFolder(copy.location).size(), source.tensors.size() + 1);
    expectError([&] { layOut(source, Target::OffloadFolder); }, ErrorKind::Unsupported, "../up");
}

TEST(Layout, AnOffloadFolderPointsAtASafetensorsSource)
{
    Checkpoint source = openCheckpoint(corpusPath("st-basic/model.safetensors"));
    source.tensors[0].key = "renamed";
    EXPECT_EQ(layOut(source, Target::OffloadFolder).files.size(), 1U);
    const Sandbox sandbox;
    expectSameTensors(roundTrip(sandbox, source, Target::OffloadFolder), source);
}

TEST(Layout, ReplacingAFolderRemovesOnlyItsWeights)
{
    const Sandbox sandbox;
    for (const char* name : {"w.safetensors", "mine.safetensors", "notes.txt", "config.json",
                             "model-00002-of-00009.safetensors", "__0_0.distcp"}) {
        sandbox.write(name, "");
    }
    sandbox.write("model.safetensors.index.json", R"({"weight_map": {"w": "w.safetensors", "x": "notes.txt"}})");
    EXPECT_THAT(weightFilesIn(sandbox.path()),
                UnorderedElementsAre(Key("w.safetensors"), Key("model.safetensors.index.json"),
                                     Key("model-00002-of-00009.safetensors"), Key("__0_0.distcp")));
}

TEST(Layout, Zip64ReachesPastFourGibibytes)
{
    constexpr std::uint64_t large = std::uint64_t{5} << 30U;
    FileLayout file;
    ZipLayout zip(file);
    zip.addTensor("large", {}, "large", denseSource(DType::UInt8, {large}, nullptr));
    zip.addRecord("after", "content");
    zip.finish();
    EXPECT_EQ(file.slots.front().offset % 64, 0U);

    const Sandbox sandbox;
    std::ofstream sparse(sandbox.path("sparse"), std::ios::binary);
    for (const Literal& literal : file.literals) {
        sparse.seekp(static_cast<std::streamoff>(literal.offset)) << literal.bytes << std::flush;
    }
    const ZipArchive archive(openBytes(sandbox.path("sparse")));
    EXPECT_EQ(archive.find("large")->size, large);
    EXPECT_EQ(readString(*archive.open(*archive.find("after")), 0, 7), "content");
}

} // namespace
} // namespace wscope::test_files
