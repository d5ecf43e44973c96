#include "core/export/write/run.h"
#include "tests/core/test_tensors.h"

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using testing::Contains;
using testing::HasSubstr;
namespace fs = std::filesystem;

/// Saves into the source's own folder, and returns the plan's notes.
std::vector<std::string> saveInPlace(const fs::path& source, const fs::path& folder, ExportOptions options = {})
{
    options.output = folder.string();
    options.target = Target::SafetensorsFolder;
    options.overwrite = true;
    const ExportPlan plan = planExport(shared(openCheckpoint(source.string())), options);
    runExport(plan);
    return plan.layout.notes;
}

TEST(Replacing, SparesAVariantAndAnAdapterBesideTheModel)
{
    const Sandbox sandbox;
    const fs::path model = sandbox.copyCase("hf-single", "model");
    for (const char* name : {"model.fp16.safetensors", "adapter_model.safetensors", "pytorch_model.bin"}) {
        fs::copy(model / "model.safetensors", model / name);
    }
    expectError([&] { saveInPlace(model / "model.fp16.safetensors", model); }, ErrorKind::Invalid, "would replace");
    EXPECT_THAT(saveInPlace(model, model),
                testing::ElementsAre(HasSubstr("removes pytorch_model.bin"),
                                     HasSubstr("not touch adapter_model.safetensors and model.fp16.safetensors")));
    EXPECT_TRUE(fs::exists(model / "model.fp16.safetensors") && fs::exists(model / "adapter_model.safetensors"));
    EXPECT_FALSE(fs::exists(model / "pytorch_model.bin"));
}

TEST(Replacing, NeverLeavesTheSourceInPieces)
{
    const Sandbox sandbox;
    const fs::path zero = sandbox.copyCase("zero-stage2-bf16", "checkpoint");
    const std::string rank = (zero / "global_step3" / "mp_rank_00_model_states.pt").string();
    const ExportOptions overRank{.output = rank, .target = Target::PytorchFile, .overwrite = true};
    expectError([&] { planExport(shared(openCheckpoint(rank)), overRank); }, ErrorKind::Invalid, "only one of");
    expectError([&] { saveInPlace(zero, zero); }, ErrorKind::Invalid, "would stay beside");
    saveInPlace(zero, zero, {.inference = true});
    EXPECT_TRUE(fs::exists(rank) && fs::exists(zero / "model.safetensors"));

    const fs::path offload = sandbox.copyCase("offload-safetensors", "offload");
    expectError([&] { saveInPlace(offload, offload); }, ErrorKind::Invalid, "does not list");
}

TEST(Replacing, KeepsTheNameThatDiffusersLoads)
{
    const Sandbox sandbox;
    const fs::path model = sandbox.copyCase("hf-single", "model");
    fs::rename(model / "model.safetensors", model / "diffusion_pytorch_model.safetensors");
    saveInPlace(model, model);
    EXPECT_FALSE(fs::exists(model / "model.safetensors"));
}

TEST(Replacing, IsOfTheFolderWhenItsWeightsFileWasOpened)
{
    const std::string folder = corpusPath("hf-single/model");
    const Checkpoint checkpoint = openCheckpoint(folder + "/model.safetensors");
    EXPECT_EQ(checkpoint.location, folder);
    EXPECT_TRUE(saveFormatOf(checkpoint).isSourceFormat);
}

TEST(Replacing, PutsATrainersStateBackInItsOwnFiles)
{
    const Sandbox sandbox;
    const fs::path run = sandbox.copyCase("hf-trainer-checkpoint", "checkpoint-3");
    const Checkpoint before = openCheckpoint(run.string());
    EXPECT_TRUE(saveFormatOf(before).isSourceFormat);
    const std::string arguments = contentOf((run / "training_args.bin").string());
    const std::string random = contentOf((run / "rng_state.pth").string());

    EXPECT_THAT(saveInPlace(run, run, {.set = {"optimizer.param_groups.0.lr=0.5"}}),
                Contains(HasSubstr("optimizer.pt")));
    const Checkpoint after = openCheckpoint(run.string());
    EXPECT_THAT(keysOf(after), testing::UnorderedElementsAreArray(keysOf(before)));
    EXPECT_EQ(openCheckpoint((run / "optimizer.pt").string()).findValue("param_groups.0.lr")->value, Value(0.5));
    EXPECT_TRUE(contentOf((run / "training_args.bin").string()) == arguments);
    EXPECT_TRUE(contentOf((run / "rng_state.pth").string()) == random);
}

} // namespace
} // namespace wscope
