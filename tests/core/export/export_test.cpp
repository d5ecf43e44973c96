#include "core/export/plan/cast_loss.h"
#include "core/export/write/publish.h"
#include "core/export/write/run.h"
#include "core/tensor/passes.h"
#include "tests/core/test_tensors.h"

#include <cmath>
#include <cstring>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
namespace fs = std::filesystem;

/// 24 MB that counts what is read of it and can cancel a job part of the way through.
class Filler final : public TensorSource {
public:
    Filler() : TensorSource(DType::Float64, {3 << 20}) {}

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        // Every read here starts and ends on a chunk.
        for (std::uint64_t done = 0; done < range.count; done += chunkElements) {
            std::memset(&out[done * sizeof(double)], static_cast<int>((range.first + done) / chunkElements),
                        chunkElements * sizeof(double));
        }
        elementsRead += range.count;
        if (elementsRead >= cancelAfter) {
            stop.request_stop();
        }
    }

    mutable std::atomic<std::uint64_t> elementsRead = 0;
    std::uint64_t cancelAfter = UINT64_MAX;
    mutable std::stop_source stop;
};

class Export : public testing::Test {
protected:
    ExportPlan plan(std::string_view name, ExportOptions options = {}) const
    {
        options.output = sandbox.path(name);
        options.target = targetFor(name);
        return planExport(source, options);
    }

    std::size_t entries() const { return std::distance(fs::directory_iterator(sandbox.path()), {}); }

    Sandbox sandbox;
    std::shared_ptr<Filler> first = std::make_shared<Filler>();
    std::shared_ptr<Filler> second = std::make_shared<Filler>();
    CheckpointPtr source = shared(checkpointOf({{"a", first}, {"b", second}}));
};

TEST_F(Export, LeavesNothingWhenCancelled)
{
    first->cancelAfter = 1;
    expectError([&] { runExport(plan("new/folders/out"), {.stop = first->stop.get_token()}); }, ErrorKind::Cancelled);
    EXPECT_EQ(entries(), 0);
}

TEST_F(Export, ResumesWhereItStopped)
{
    const ExportPlan resumable = plan("out.pt", {.resume = true, .memoryBytes = 1});
    second->cancelAfter = 1;
    expectError([&] { runExport(resumable, {.stop = second->stop.get_token()}); }, ErrorKind::Cancelled);
    ASSERT_TRUE(hasInterruptedExport(resumable.options.output));
    runExport(resumable);
    EXPECT_EQ(first->elementsRead, first->elements());
    runExport(plan("single/out.pt", {.verify = true}));
    EXPECT_TRUE(contentOf(sandbox.path("out.pt")) == contentOf(sandbox.path("single/out.pt")));
    EXPECT_EQ(entries(), 2);
}

TEST_F(Export, IsPublishedOnlyWithEveryPart)
{
    const ExportPlan split = plan("out");
    runExportPart(split, 2, 2);
    expectError([&] { finishExportParts(split); }, ErrorKind::Missing, "part 1/2 is missing");
    runExportPart(split, 1, 2);
    finishExportParts(split);
    EXPECT_TRUE(bytesOf(*openCheckpoint(sandbox.path("out")).findTensor("b")->stored) == bytesOf(*second));
    expectError([&] { runExport(split); }, ErrorKind::Exists, "already exists");
}

TEST_F(Export, SavesOverItsSourceInItsFormat)
{
    for (const auto& [name, open] : {std::pair("hf-sharded-bin", "model"),
                                     {"dcp-threads", "checkpoint"},
                                     {"gguf-metadata", "model.gguf"},
                                     {"npz-dtypes", "arrays.npz"},
                                     {"pt-legacy", "checkpoint.pth.tar"},
                                     {"st-metadata", "model.safetensors"}}) {
        const CheckpointPtr before = shared(openCheckpoint(sandbox.copyCase(name, open)));
        const std::string bytes = bytesOf(*before->tensors.back().stored);
        SaveFormat save = saveFormatOf(*before);
        EXPECT_TRUE(save.isSourceFormat) << name;
        save.options.output = before->location;
        save.options.overwrite = true;
        runExport(planExport(before, save.options));
        const Checkpoint after = openCheckpoint(before->location);
        EXPECT_EQ(std::tuple(after.format, after.tensors.size()), std::tuple(before->format, before->tensors.size()));
        EXPECT_EQ(bytesOf(*after.findTensor(before->tensors.back().key)->stored), bytes);
    }
    EXPECT_FALSE(saveFormatOf(openCheckpoint(corpusPath("zero-stage3-bf16/checkpoint"))).isSourceFormat);
}

TEST_F(Export, DoesNotClaimToWriteMegatronsLayout)
{
    const std::string folder = sandbox.copyCase("megatron-torch-dist", "iter_0000007");
    EXPECT_FALSE(saveFormatOf(openCheckpoint(folder)).isSourceFormat);
    std::filesystem::remove(folder + "/common.pt");
    EXPECT_FALSE(saveFormatOf(openCheckpoint(folder)).isSourceFormat);
}

TEST_F(Export, PutsBackWhatAKilledPublicationMovedAside)
{
    sandbox.write("spare/model.safetensors", "older");
    sandbox.write("out/model.safetensors", "half of the newer");
    restoreInterruptedPublishing(sandbox.path("spare"), sandbox.path("out"));
    EXPECT_EQ(contentOf(sandbox.path("out/model.safetensors")), "older");
}

TEST_F(Export, KnowsWhatACastLoses)
{
    source = shared(checkpointOf({{"w", sourceOf(DType::Float32, {5}, {1e6, 1e-9, 0, 2049, INFINITY})},
                                  {"step", sourceOf(DType::Float32, {}, {70'001})}}));
    CastLoss total;
    measureCastLoss(plan("out", {.dtype = DType::Float16}), {},
                    [&](std::size_t, const CastLoss& loss) { total += loss; });
    EXPECT_EQ(std::tuple(total.overflows, total.flushedToZero, total.rounding.largestFinite), std::tuple(1, 1, 1.0));
    expectError([&] { runExport(plan("out", {.dtype = DType::Float16})); }, ErrorKind::Overflow, "w: 1000000 at [0]");
    EXPECT_EQ(entries(), 0);
}

} // namespace
} // namespace wscope
