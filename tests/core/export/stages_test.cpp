#include "core/edit/recipe.h"
#include "core/export/plan/cast_loss.h"
#include "core/export/write/run.h"
#include "core/formats/formats.h"
#include "core/quantization/recognition.h"
#include "tests/core/test_tensors.h"

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using testing::ElementsAre;
namespace fs = std::filesystem;

std::vector<DType> writtenDTypes(const Checkpoint& checkpoint, const ExportOptions& options)
{
    std::vector<DType> dtypes;
    for (const PlannedTensor& tensor : planExport(shared(checkpoint), options).tensors) {
        dtypes.push_back(tensor.written->dtype());
    }
    return dtypes;
}

std::vector<std::string> inferenceKeys(std::vector<Tensor> tensors)
{
    std::vector<std::string> keys;
    for (const PlannedTensor& tensor :
         planExport(shared({.tensors = std::move(tensors)}), {.inference = true}).tensors) {
        keys.push_back(tensor.key);
    }
    return keys;
}

TEST(Formats, ClaimEachExtensionAndTargetOnce)
{
    for (const Format& format : allFormats()) {
        EXPECT_TRUE(format.fileReader.read != nullptr || format.folderReader.read != nullptr) << format.name;
        for (const std::string_view extension : format.extensions) {
            if (format.writers.empty()) {
                EXPECT_TRUE(hasReadOnlyExtension(extension) && formatByExtension(extension) == nullptr) << extension;
                continue;
            }
            EXPECT_EQ(formatByExtension(extension), &format) << extension;
            EXPECT_FALSE(infoOf(targetFor("out" + std::string(extension))).isFolder()) << extension;
        }
        for (const TargetInfo& writer : format.writers) {
            EXPECT_EQ(infoOf(writer.target).label, writer.label);
        }
    }
}

TEST(Stages, NeverMakeAFolderOfAFilesName)
{
    EXPECT_EQ(targetFor("out.pkl"), Target::PytorchFile);
    EXPECT_EQ(targetFor("llama-3.1"), Target::SafetensorsFolder);
    expectError([] { planExport(shared({}), {.output = "out.onnx", .target = targetFor("out.onnx")}); },
                ErrorKind::Unsupported, "cannot be written");
}

TEST(Stages, SpareARoutersBiasUnlessARuleCastsIt)
{
    const Checkpoint model = checkpointOf({{"layers.1.mlp.gate.weight", floatSource({4, 8})},
                                           {"layers.1.mlp.gate.e_score_correction_bias", floatSource({4})},
                                           {"layers.2.mlp.expert_bias", floatSource({4})},
                                           {"layers.2.mlp.gate_proj.bias", floatSource({4})}});
    EXPECT_THAT(writtenDTypes(model, {.dtype = DType::BFloat16}),
                ElementsAre(DType::BFloat16, DType::Float32, DType::Float32, DType::BFloat16));
    EXPECT_THAT(writtenDTypes(model, {.dtype = DType::BFloat16, .casts = {{"*bias", DType::BFloat16}}}),
                testing::Each(DType::BFloat16));
}

TEST(Stages, KeepInFloat32WhatGgmlNeeds)
{
    Checkpoint model = checkpointOf({{"blk.0.attn_q.weight", floatSource({4, 8})},
                                     {"blk.0.attn_q_norm.weight", floatSource({4, 8})},
                                     {"blk.0.ffn_gate_inp.weight", floatSource({4, 8})},
                                     {"rope_freqs.weight", floatSource({4})}});
    model.abilities.usesGgmlNames = true;
    ExportOptions options{.dtype = DType::Float16, .target = Target::GgufFile};
    EXPECT_THAT(writtenDTypes(model, options),
                ElementsAre(DType::Float16, DType::Float32, DType::Float32, DType::Float32));
    options.casts = {{"*", DType::Float16}};
    EXPECT_THAT(writtenDTypes(model, options), testing::Each(DType::Float16));
}

TEST(Stages, TakeAnAverageOnlyIfThereAreNoOtherWeights)
{
    const Tensor average = nestedTensor({"ema", "model.0.weight"}, {2});
    EXPECT_THAT(inferenceKeys({average}), ElementsAre("model.0.weight"));
    EXPECT_THAT(inferenceKeys({average, nestedTensor({"model", "head.weight"}, {2})}), ElementsAre("head.weight"));
    EXPECT_THAT(inferenceKeys({nestedTensor({"ema", "module.fc.weight"}, {2})}), ElementsAre("fc.weight"));
    EXPECT_THAT(inferenceKeys({nestedTensor({"layers.0._orig_module.fc.weight"}, {2})}),
                ElementsAre("layers.0.fc.weight"));
}

TEST(Stages, LeaveOutAnUnknownKindOfTensorOnlyIfAsked)
{
    const Error why(ErrorKind::Unsupported, "file", "the tensor type 99 is unknown");
    const CheckpointPtr model =
        shared(checkpointOf({{"a", floatSource({4})}, {"b", unreadableSource(DType::Unknown, {4}, why)}}));
    expectError([&] { planExport(model, {}); }, ErrorKind::Unsupported, "--partial");
    EXPECT_THAT(planExport(model, {.partial = true}).layout.leftOut, ElementsAre(testing::Field(&Omission::key, "b")));
    EXPECT_EQ(planExport(model, {.selection = {.drop = {"b"}}}).tensors.size(), 1U);
    expectError([&] { planExport(model, {.selection = {.keys = {"b"}}, .partial = true}); }, ErrorKind::Unsupported,
                "none of the tensors");
}

TEST(Stages, MeasureLossOnValuesAndNotOnCodes)
{
    Checkpoint model = checkpointOf(
        {{"fc.weight", sourceOf(DType::Float8E4M3, {1, 2}, {1.125, 2})}, {"fc.weight_scale", floatSource({}, {100})}});
    attachEncodings(model);
    double largest = 0;
    measureCastLoss(planExport(shared(model), {.dtype = DType::Float8E5M2}), {},
                    [&](std::size_t, const CastLoss& loss) { largest = loss.rounding.largestFinite; });
    EXPECT_EQ(largest, 12.5);
}

TEST(Stages, SaveOverTheSourceAfterImportingByARelativePath)
{
    const Sandbox sandbox;
    const std::string source =
        sandbox.write("a.safetensors", layOut(checkpointOf({{"w", floatSource({1}, {1})}}), Target::SafetensorsFile));
    const std::string other =
        sandbox.write("b.safetensors", layOut(checkpointOf({{"w", floatSource({1}, {2})}}), Target::SafetensorsFile));
    const Edit take{"import", Value::dict({{"key", "w"}, {"from_key", "w"}, {"path", fs::relative(other).string()}})};
    const std::string recipe = sandbox.write("recipe.json", recipeToJson({take}));
    runExport(planExport(shared(openCheckpoint(source)), {.recipe = recipe, .output = source, .overwrite = true}));
    EXPECT_THAT(numbersOf(openCheckpoint(source).tensors.front().values), ElementsAre(2));
}

TEST(Stages, DoNotResumeFromATwinThatDiffersInOneTensor)
{
    const Sandbox sandbox;
    const auto twin = [&](const char* name, float value) {
        const Checkpoint model = checkpointOf(
            {{"a", floatSource({300'000})}, {"b", floatSource({1}, {value})}, {"c", floatSource({400'000})}});
        const std::string path =
            sandbox.write(fmt::format("{}/in.safetensors", name), layOut(model, Target::SafetensorsFile));
        fs::last_write_time(path, fs::last_write_time("CMakeLists.txt"));
        return planExport(shared(openCheckpoint(path)), {.output = sandbox.path("out.safetensors")});
    };
    runExportPart(twin("first", 1), 1, 1);
    expectError([&] { finishExportParts(twin("other", 2)); }, ErrorKind::Missing, "source that has since changed");
    finishExportParts(twin("copy", 1));
    EXPECT_THAT(numbersOf(openCheckpoint(sandbox.path("out.safetensors")).findTensor("b")->values), ElementsAre(1));
}

} // namespace
} // namespace wscope
