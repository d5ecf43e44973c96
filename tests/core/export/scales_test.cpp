#include "core/export/plan/plan.h"
#include "core/quantization/recognition.h"
#include "tests/core/test_tensors.h"

namespace wscope {
namespace {

using namespace test_tensors;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

ExportPlan planOf(const ExportOptions& options, bool withPackedWeight = false)
{
    Checkpoint checkpoint = checkpointOf({{"e.gate_up_proj", sourceOf(DType::Float8E4M3, {2}, {1, 2})},
                                          {"e.gate_up_proj_scale_inv", sourceOf(DType::Float32, {1}, {0.001})}});
    if (withPackedWeight) {
        checkpoint.tensors.push_back(makeTensor("packed.weight", sourceOf(DType::UInt8, {1}, {7})));
    }
    checkpoint.values.push_back(
        {.key = "config.quantization_config.bits", .value = 8, .origin = ValueOrigin::SideFile});
    attachEncodings(checkpoint);
    return planExport(shared(checkpoint), options);
}

TEST(ExportedScales, AreKnownByTheirUseAndNotOnlyByName)
{
    EXPECT_THAT(planOf({.dtype = DType::BFloat16}).tensors,
                ElementsAre(testing::Field(&PlannedTensor::key, "e.gate_up_proj")));
    EXPECT_EQ(planOf({.dtype = DType::Float8E4M3}).tensors.at(1).written->dtype(), DType::Float32);
}

TEST(ExportedScales, AreMissedWhenAWeightGoesWithoutThem)
{
    EXPECT_THAT(planOf({}).layout.notes, testing::IsEmpty());
    EXPECT_THAT(planOf({.selection = {.drop = {"*_inv"}}}).layout.notes, Contains(HasSubstr("raw codes")));
    EXPECT_THAT(planOf({.renames = {"proj$=>other"}}).layout.notes, Contains(HasSubstr("raw codes")));
}

TEST(ExportedScales, AreAmbiguousInAFileThatLeavesTheBlockSizesBehind)
{
    Checkpoint checkpoint = *planOf({}).source;
    checkpoint.values.push_back({.key = "config.quantization_config.weight_block_size",
                                 .value = Value::list({2}),
                                 .origin = ValueOrigin::SideFile});
    EXPECT_THAT(planExport(shared(checkpoint), {}).layout.notes, Contains(HasSubstr("how large the blocks")));
}

TEST(ExportedScales, LeaveTheConfigWhileAWeightIsStillPacked)
{
    EXPECT_THAT(planOf({.dtype = DType::BFloat16}).layout.notes, testing::IsEmpty());
    EXPECT_THAT(planOf({.dtype = DType::BFloat16}, true).layout.notes, Contains(HasSubstr("quantization_config")));
}

} // namespace
} // namespace wscope
