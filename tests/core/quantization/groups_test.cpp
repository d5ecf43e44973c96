#include "core/analysis/audit/audit.h"
#include "core/analysis/compare/comparison.h"
#include "core/analysis/statistics/overview.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/edits.h"
#include "core/export/plan/plan.h"
#include "core/formats/opening/open.h"
#include "core/formats/side_files/side_files.h"
#include "core/quantization/declaration.h"
#include "core/quantization/recognition.h"
#include "tests/core/test_tensors.h"

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

const std::string up = "model.layers.0.mlp.up_proj";

Checkpoint openCase(const std::string& name)
{
    return openCheckpoint("tests/fixtures/quantized/" + name + "/model");
}

Checkpoint declared(Checkpoint checkpoint, const Value& settings)
{
    checkpoint.values = sideValuesOf("config", Value::dict({{"quantization_config", settings}}));
    attachEncodings(checkpoint);
    return checkpoint;
}

Checkpoint stackedFp8()
{
    Checkpoint checkpoint = checkpointOf({{"e.gate_up_proj", sourceOf(DType::Float8E4M3, {2}, {1, 2})},
                                          {"e.gate_up_proj_scale_inv", sourceOf(DType::Float32, {1}, {0.25})}});
    attachEncodings(checkpoint);
    return checkpoint;
}

std::vector<std::string> writtenUnder(const ExportPlan& plan, std::string_view group)
{
    std::vector<std::string> names;
    for (const PlannedTensor& tensor : plan.tensors) {
        if (isUnder(tensor.key, group)) {
            names.push_back(tensor.key.substr(group.size() + 1));
        }
    }
    return names;
}

/// Opens afresh, as if a file held these tensors.
Checkpoint withTensor(Checkpoint checkpoint, const std::string& key, const SourcePtr& replacement)
{
    std::erase_if(checkpoint.tensors, [&](const Tensor& tensor) { return tensor.key == key; });
    if (replacement) {
        checkpoint.tensors.push_back(makeTensor(key, replacement));
    }
    for (Tensor& tensor : checkpoint.tensors) {
        tensor = makeTensor(tensor.key, tensor.stored);
    }
    attachEncodings(checkpoint);
    return checkpoint;
}

std::vector<std::string> alarmsOf(const Checkpoint& checkpoint)
{
    StatsCache cache;
    std::vector<std::string> checks;
    for (const Finding& finding : auditCheckpoint(checkpoint, cache).findings) {
        if (finding.severity != Severity::Note) {
            checks.push_back(finding.check);
        }
    }
    return checks;
}

TEST(QuantizedGroups, AreKnownByTheirUseAndNotOnlyByName)
{
    const ExportPlan wide = planExport(shared(stackedFp8()), {.dtype = DType::BFloat16});
    ASSERT_THAT(writtenUnder(wide, "e"), ElementsAre("gate_up_proj"));
    EXPECT_THAT(numbersOf(wide.tensors[0].written), ElementsAre(0.25, 0.5));
    const ExportPlan narrow = planExport(shared(stackedFp8()), {.dtype = DType::Float8E5M2});
    EXPECT_EQ(narrow.tensors.at(1).written->dtype(), DType::Float32);
    EXPECT_THAT(numbersOf(narrow.tensors[0].writtenValues), ElementsAre(0.25, 0.5));
}

TEST(QuantizedGroups, StayWholeThroughASelection)
{
    const CheckpointPtr model = shared(openCase("gptq-4bit-v1"));
    const auto whole = UnorderedElementsAre("qweight", "qzeros", "scales", "g_idx");
    EXPECT_THAT(writtenUnder(planExport(model, {.selection = {.keys = {"*.up_proj.weight"}}}), up), whole);
    EXPECT_THAT(writtenUnder(planExport(model, {.selection = {.drop = {"*.scales"}}}), up), whole);
    EXPECT_THAT(writtenUnder(planExport(model, {.selection = {.drop = {"*.up_proj.weight"}}}), up), IsEmpty());
}

TEST(QuantizedGroups, FollowARenameOfEitherKey)
{
    EXPECT_THAT(writtenUnder(planExport(shared(stackedFp8()), {.renames = {"proj$=>other"}}), "e"),
                ElementsAre("gate_up_other", "gate_up_other_scale_inv"));
    const Checkpoint model = openCase("gptq-4bit-v1");
    for (const auto& [from, to] : {std::pair(".weight", "fc.weight"), {".qweight", "fc.qweight"}}) {
        const Checkpoint renamed = applyEdit(model, edits::rename(up + from, to));
        ASSERT_NE(renamed.findTensor("fc.qzeros"), nullptr);
        EXPECT_EQ(renamed.findTensor("fc.qweight")->values, model.findTensor(up + ".qweight")->values);
    }
    const ExportPlan wide = planExport(shared(model), {.renames = {"weight$=>kernel"}, .dtype = DType::Float32});
    EXPECT_THAT(writtenUnder(wide, up), ElementsAre("kernel"));
}

TEST(QuantizedGroups, AreNeverWrittenSoThatALoaderWouldMisreadThem)
{
    const CheckpointPtr model = shared(openCase("gptq-4bit-v1"));
    expectError([&] { planExport(model, {.renames = {"scales$=>factors"}}); }, ErrorKind::Invalid, "scales is missing");
    expectError([&] { planExport(model, {.casts = {{up + ".scales", DType::BFloat16}}}); }, ErrorKind::Invalid,
                "belongs to a quantized weight");
    expectError([&] { applyEdit(*model, edits::remove({up + ".scales"})); }, ErrorKind::Invalid,
                "cannot be decoded without");
    EXPECT_THAT(planExport(model, {}).layout.notes, Contains(HasSubstr("Only the config says")));
}

TEST(QuantizedGroups, GoTogetherWhenTheWeightIsDeleted)
{
    const Checkpoint edited = applyEdit(openCase("gptq-4bit-v1"), edits::remove({up + ".weight"}));
    EXPECT_THAT(keysOf(edited), Not(Contains(HasSubstr(up))));
}

TEST(QuantizedGroups, KeepTheDeclarationWhileOneIsStillPacked)
{
    const CheckpointPtr model = shared(openCase("awq-gemm"));
    ExportOptions options{.dtype = DType::BFloat16, .target = Target::SafetensorsFolder};
    EXPECT_THAT(planExport(model, options).layout.notes, IsEmpty());
    options.casts = {{"*.up_proj.weight", std::nullopt}};
    const ExportPlan partly = planExport(model, options);
    EXPECT_THAT(partly.layout.notes, Contains(HasSubstr("quantization_config")));
    EXPECT_THAT(writtenUnder(partly, up), UnorderedElementsAre("qweight", "qzeros", "scales"));
}

TEST(QuantizedGroups, AreDecodedBeforeTheirValuesAreEdited)
{
    const Checkpoint model = applyEdit(openCase("int4-ct-asymmetric"), edits::setValue("config.dtype", "float32"));
    std::vector<double> expected = numbersOf(model.findTensor(up + ".weight_packed")->values);
    expected[64 + 1] = 7;
    const Checkpoint edited = applyEdit(model, edits::setElement(up + ".weight_packed", {1, 1}, "7"));
    EXPECT_EQ(numbersOf(edited.findTensor(up + ".weight")->stored), expected);
    EXPECT_EQ(edited.findTensor(up + ".weight_scale"), nullptr);
    EXPECT_THAT(alarmsOf(edited), ElementsAre("partly-quantized"));
    const Checkpoint wide = applyEdit(edited, edits::cast({""}, DType::Float32));
    EXPECT_THAT(alarmsOf(wide), IsEmpty());
    EXPECT_FALSE(quantization::isDeclared(wide));
}

TEST(QuantizedGroups, CountAsTheirDecodedWeights)
{
    const Checkpoint model = openCase("gptq-3bit-v1");
    const Checkpoint wide = applyEdit(model, edits::cast({""}, DType::Float32));
    EXPECT_EQ(overviewOf(model, linkParameters(model)).parameters, overviewOf(wide, linkParameters(wide)).parameters);
    EXPECT_DOUBLE_EQ(model.findTensor(up + ".qweight")->encoding->bitsPerWeight(), 3 + (16 + 3) / 32.0 + 32.0 / 32);
}

TEST(QuantizedGroups, OfAnUnknownSchemeAreNamedAndCopied)
{
    const Checkpoint model = declared(checkpointOf({{"fc.W_q", sourceOf(DType::UInt8, {2, 2}, {1, 2, 3, 4})},
                                                    {"fc.scale", sourceOf(DType::Float16, {2}, {0.1, 0.2})},
                                                    {"fc.codebook", sourceOf(DType::Float32, {2}, {0.1, 0.2})},
                                                    {"fc.bias", sourceOf(DType::Float32, {2}, {1, 2})}}),
                                      Value::dict({{"quant_method", "hqq"}}));
    EXPECT_THAT(alarmsOf(model), ElementsAre("unknown-quantization"));
    const ExportPlan plan = planExport(shared(model), {.dtype = DType::BFloat16});
    EXPECT_THAT(plan.layout.notes, Contains(HasSubstr("unknown scheme, 'hqq'")));
    for (const PlannedTensor& tensor : plan.tensors) {
        EXPECT_EQ(tensor.isCast(), tensor.key == "fc.bias") << tensor.key;
    }
    EXPECT_THAT(editedTensors(model, applyEdit(model, edits::scale({"fc.bias"}, 2))),
                ElementsAre(false, false, false, true));
}

TEST(QuantizedGroups, AreNotDecodedWithoutTheirDeclarationOrInAnUnknownVariant)
{
    Checkpoint bare = openCase("gptq-4bit-v1");
    bare.values.clear();
    bare = withTensor(bare, "", nullptr);
    EXPECT_EQ(bare.findTensor(up + ".qweight")->encoding->state, Encoding::State::UnknownScheme);
    expectError([&] { applyEdit(bare, edits::cast({up + ".qweight"}, DType::Float32)); }, ErrorKind::Unsupported,
                "unknown scheme");
    const Checkpoint gemv =
        applyEdit(openCase("awq-gemm"), edits::setValue("config.quantization_config.version", "gemv"));
    expectError([&] { planExport(shared(gemv), {.dtype = DType::Float32}); }, ErrorKind::Unsupported, "gemv");
}

TEST(QuantizedGroups, TakeTheFirstOverrideThatMatches)
{
    const Checkpoint model = openCase("gptq-4bit-v1");
    const auto stateWith = [&](const Value::Fields& dynamic) {
        const Value settings =
            Value::dict({{"quant_method", "gptq"}, {"bits", 8}, {"group_size", 32}, {"dynamic", Value::dict(dynamic)}});
        return declared(model, settings).findTensor(up + ".qweight")->encoding->state;
    };
    const Value four = Value::dict({{"bits", 4}});
    EXPECT_EQ(stateWith({{"+:(?!.*attn).*up_", four}, {"-:.*", Value::dict({})}}), Encoding::State::Decoded);
    EXPECT_EQ(stateWith({{"-:.*", Value::dict({})}, {".*up_", four}}), Encoding::State::Mismatch);
    EXPECT_EQ(stateWith({{"up_", four}}), Encoding::State::Mismatch);
    EXPECT_EQ(stateWith({{"(", four}}), Encoding::State::UnknownVariant);
}

TEST(QuantizationAudit, GivesOneFindingForEachFault)
{
    const Checkpoint model = openCase("gptq-4bit-v2-desc-act");
    std::vector<double> scales = numbersOf(model.findTensor(up + ".scales")->stored);
    std::vector<double> groups = numbersOf(model.findTensor(up + ".g_idx")->stored);
    scales[5] = NAN;
    groups[5] = 4;
    EXPECT_THAT(alarmsOf(model), IsEmpty());
    EXPECT_THAT(alarmsOf(withTensor(model, up + ".scales", nullptr)), ElementsAre("missing-scale"));
    EXPECT_THAT(alarmsOf(withTensor(model, up + ".scales", sourceOf(DType::Float16, {4, 32}, scales))),
                ElementsAre("bad-scale"));
    EXPECT_THAT(alarmsOf(withTensor(model, up + ".scales", noiseSource(DType::Float16, {3, 32}))),
                ElementsAre("quantization-mismatch"));
    EXPECT_THAT(alarmsOf(withTensor(model, up + ".g_idx", sourceOf(DType::Int32, {64}, groups))),
                ElementsAre("quantization-mismatch"));
}

TEST(QuantizationComparison, NamesTheTensorWhoseErrorIsTooLarge)
{
    const Checkpoint model = openCase("int4-ct-symmetric");
    const Checkpoint wide = applyEdit(model, edits::cast({""}, DType::Float32));
    const auto weight = std::ranges::find_if(model.tensors, &Tensor::isEncoded);
    const auto judged = [&](double factor) {
        Comparison comparison =
            beginComparison(shared(applyEdit(wide, edits::scale({logicalKeyOf(*weight)}, factor))), shared(model));
        finishComparison(comparison);
        EXPECT_EQ(comparison.results.size(), wide.tensors.size());
        return summaryOf(comparison);
    };
    EXPECT_THAT(judged(1.05), HasSubstr("in line with the quantization"));
    EXPECT_THAT(judged(3), HasSubstr("does not explain the error in " + logicalKeyOf(*weight)));
}

} // namespace
} // namespace wscope
