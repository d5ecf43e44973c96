#include "core/analysis/report/report.h"
#include "core/analysis/timeline/timeline.h"
#include "core/edit/edit.h"
#include "tests/core/test_tensors.h"

#include <cmath>
#include <fmt/format.h>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using enum DType;
using testing::HasSubstr;

Checkpoint withKeys(std::initializer_list<const char*> keys)
{
    Checkpoint checkpoint;
    for (const char* key : keys) {
        checkpoint.tensors.push_back(makeTensor(key, floatSource({1})));
    }
    return checkpoint;
}

std::size_t matchedPairs(const Checkpoint& left, const Checkpoint& right)
{
    return std::ranges::count_if(align(left, right).pairs, [](const Pair& pair) { return pair.left && pair.right; });
}

std::vector<std::string> checksOf(const Checkpoint& checkpoint, Severity atLeast)
{
    StatsCache cache;
    std::vector<std::string> checks;
    const Audit audit = auditCheckpoint(checkpoint, cache);
    for (const Finding& finding : audit.findings) {
        if (finding.severity >= atLeast) {
            checks.push_back(finding.check);
        }
    }
    return checks;
}

TEST(Alignment, FindsRootsButInventsNone)
{
    EXPECT_EQ(matchedPairs(withKeys({"ema.a.w", "model.module.a.w", "model.module.b.w"}), withKeys({"a.w", "b.w"})), 2);
    EXPECT_EQ(matchedPairs(withKeys({"bert.a.w", "bert.b.w", "cls.w"}), withKeys({"a.w", "b.w"})), 2);
    EXPECT_EQ(matchedPairs(withKeys({"encoder.w", "encoder.b"}), withKeys({"decoder.w", "decoder.b"})), 0);
    EXPECT_EQ(matchedPairs(withKeys({"h.0.w", "h.0.b"}), withKeys({"h.1.w", "h.1.b"})), 0);
}

TEST(Comparison, CallsNoOverflowACast)
{
    const Tensor wide = makeTensor("w", sourceOf(Float32, {2}, {0.1, 1e6}));
    EXPECT_EQ(measurePair(wide, makeTensor("w", sourceOf(BFloat16, {2}, {0.1, 1e6})), {}).status, Status::Cast);
    const PairResult overflowed =
        measurePair(wide, makeTensor("w", sourceOf(Float16, {2}, {0.1, 1e6})), {.relative = 1});
    EXPECT_EQ(overflowed.status, Status::Changed);
    EXPECT_EQ(overflowed.difference->maxAbs(), INFINITY);
}

TEST(Comparison, ReportsInWordsAndPlots)
{
    const SourcePtr same = noiseSource(Float32, {9});
    Comparison comparison = beginComparison(
        shared(checkpointOf({{"h.0.<b>", noiseSource(Float32, {9})}, {"h.1.<b>", same}, {"old", floatSource({1})}})),
        shared(checkpointOf({{"h.0.<b>", noiseSource(Float32, {9}, 2)}, {"h.1.<b>", same}})));
    EXPECT_EQ(comparison.results[0].status, Status::OnlyLeft);
    finishComparison(comparison);
    EXPECT_THAT(summaryOf(comparison),
                testing::AllOf(HasSubstr("1 of 2 tensors changed: h.0.<b>"), HasSubstr("1 is only on the left")));
    EXPECT_THAT(comparisonReport(comparison, conclusionsOf(comparison, {})),
                testing::AllOf(HasSubstr("<svg"), testing::Not(HasSubstr("<b>"))));
}

TEST(Audit, RaisesNoAlarmOnHealthyTrainingState)
{
    for (const char* path : {"zero-stage1-bf16/checkpoint", "zero-stage3-bf16/checkpoint", "fsdp-v2-adamw/checkpoint",
                             "ranks-hybrid/actor", "hf-trainer-checkpoint/checkpoint-3", "hf-tied-bin/model",
                             "pt-training-checkpoint/checkpoint.pth"}) {
        EXPECT_THAT(checksOf(openCheckpoint(corpusPath(path)), Severity::Warning), testing::IsEmpty()) << path;
    }
}

TEST(Audit, SaysWhatItCouldNotScanAndWhereCopiesDisagree)
{
    Checkpoint checkpoint =
        checkpointOf({{"w", noiseSource(Float32, {4})},
                      {"meta", unreadableSource(Float32, {1}, {ErrorKind::Unsupported, "", "no values"})}});
    checkpoint.replicas.push_back({"w", "rank_1.pt", checkpoint.tensors[0].stored, noiseSource(Float32, {4}, 2)});
    StatsCache cache;
    EXPECT_THAT(auditCheckpoint(checkpoint, cache).summary(),
                HasSubstr("1 warning in 1 tensor; 1 tensor could not be scanned"));
}

TEST(SampleRun, GoesBadAtItsLastStepAndCanBeRepaired)
{
    const Sandbox sandbox;
    const std::vector<CheckpointChoice> steps = checkpointsOfRun(std::array<std::string, 1>{"resources/sample-run"});
    const Timeline timeline = buildTimeline(steps, {}, {}, ScanStore(sandbox.path("cache")));
    ASSERT_EQ(timeline.firstBadStep(), 3);
    // The planted spike stretches the group's outline: nearly all is in the first bin, and one value in the last.
    const Sketch outline = timeline.seriesOf("model")[3].stats->sketch;
    EXPECT_EQ(std::tuple(outline.levels[0], outline.levels[20]), std::tuple(255, 0));
    EXPECT_GT(outline.levels.back(), 0);

    Checkpoint checkpoint = openCheckpoint(steps[3].location);
    EXPECT_THAT(
        checksOf(checkpoint, Severity::Warning),
        testing::UnorderedElementsAre("wrong-shape", "not-finite", "negative-second-moment", "zero-matrix", "spike"));
    StatsCache cache;
    const Audit audit = auditCheckpoint(checkpoint, cache);
    for (const Finding& finding : audit.findings) {
        if (const std::optional<Edit> repair = repairFor(finding, checkpoint)) {
            checkpoint = applyEdit(checkpoint, *repair);
        }
    }
    EXPECT_THAT(checksOf(checkpoint, Severity::Warning), testing::ElementsAre("zero-matrix"));
}

TEST(ScanStore, TellsApartFilesOfOneNameSizeAndTime)
{
    const Sandbox sandbox;
    const ScanStore store(sandbox.path("cache"));
    for (const int value : {1, 2}) {
        std::string content = safetensorsFile(R"({"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})", 1);
        content.back() = static_cast<char>(value);
        const std::string path = sandbox.write(fmt::format("step-{}/w.safetensors", value), content);
        std::filesystem::last_write_time(path, std::chrono::file_clock::from_sys(std::chrono::sys_seconds()));
        const Checkpoint checkpoint = openCheckpoint(path);
        StatsCache cache;
        store.scan(checkpoint, cache);
        EXPECT_EQ(cache.find(checkpoint.tensors[0].values)->max, value);
    }
}

} // namespace
} // namespace wscope
