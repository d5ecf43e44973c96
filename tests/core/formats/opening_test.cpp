#include "core/formats/opening/steps.h"
#include "core/io/location.h"
#include "tests/core/formats/test_files.h"

#include <fmt/format.h>
#include <fstream>

namespace wscope::test_files {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr OpenOptions partial{.partial = true};

std::string oneFloat(std::string_view key)
{
    return safetensorsFile(fmt::format(R"({{"{}":{{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}}})", key), 4);
}

std::vector<std::string> labelsIn(const std::string& folder)
{
    std::vector<std::string> labels;
    for (const CheckpointChoice& choice : findCheckpoints(folder)) {
        labels.push_back(fmt::format("{}:{}", choice.label, choice.step.value_or(-1)));
    }
    return labels;
}

TEST(Opening, AnyOneFileStandsForTheWhole)
{
    for (const char* name :
         {"hf-sharded/model", "hf-sharded-bin/model", "dcp-threads/checkpoint", "dcp-safetensors-shards/checkpoint",
          "zero-stage3-fp32/checkpoint/global_step3", "ranks-fsdp2/actor", "gguf-split"}) {
        const Checkpoint whole = openCheckpoint(corpusPath(name));
        for (const CheckpointFile& file : whole.files) {
            if (file.role != FileRole::Side) {
                EXPECT_EQ(openCheckpoint(joinLocation(corpusPath(name), file.name)).tensors.size(),
                          whole.tensors.size())
                    << file.name;
            }
        }
    }
    EXPECT_EQ(openCheckpoint(corpusPath("zero-stage2-fp32/checkpoint/latest")).description, "DeepSpeed ZeRO-2");
    EXPECT_NE(openCheckpoint(corpusPath("hf-single/model/model.safetensors")).findValue("config.model_type"), nullptr);
    EXPECT_EQ(openCheckpoint(corpusPath("offload-dat/offload/transposed.dat")).format, "offload");
}

TEST(Opening, TakesAPathAsPeoplePasteIt)
{
    const Sandbox sandbox;
    sandbox.write("my model/model.safetensors", oneFloat("w"));
    const std::string folder = sandbox.path("my model");
    for (const std::string& pasted : {fmt::format(" '{}/'\n", folder), fmt::format("\"{}\"", folder), folder + "/.",
                                      "file://" + sandbox.path("my%20model"), sandbox.path("my\\ model")}) {
        EXPECT_EQ(openCheckpoint(pasted).tensors.size(), 1U) << pasted;
    }
}

TEST(Opening, OffersARunsCheckpointsInStepOrder)
{
    const Sandbox sandbox;
    for (const char* name :
         {"run/checkpoint-1000/model.safetensors", "run/checkpoint-200/model.safetensors", "run/best.safetensors",
          "logs/version_0/checkpoints/epoch=2-step=30.ckpt", "logs/version_0/checkpoints/epoch=10-step=110.ckpt"}) {
        sandbox.write(name, oneFloat("w"));
    }
    EXPECT_THAT(labelsIn(sandbox.path("run")),
                ElementsAre("checkpoint-200:200", "checkpoint-1000:1000", "best.safetensors:-1"));
    EXPECT_THAT(labelsIn(sandbox.path("logs")), ElementsAre("version_0/checkpoints/epoch=2-step=30.ckpt:30",
                                                            "version_0/checkpoints/epoch=10-step=110.ckpt:110"));
    EXPECT_THAT(labelsIn(corpusPath("fsdp-accelerate/checkpoint")), ElementsAre("checkpoint:-1"));
    expectError([&] { openCheckpoint(sandbox.path("run")); }, ErrorKind::SeveralCheckpoints, "checkpoint-200");
}

TEST(Opening, OffersAHubCachesSnapshotsByBranch)
{
    const Sandbox sandbox;
    sandbox.write("blobs/x", "");
    sandbox.write("snapshots/aaa/model.safetensors", oneFloat("w"));
    sandbox.write("refs/main", "aaa");
    EXPECT_EQ(openCheckpoint(sandbox.path()).tensors.size(), 1U);
    sandbox.write("snapshots/bbb/model.safetensors", oneFloat("w"));
    sandbox.write("refs/step500", "bbb\n");
    EXPECT_THAT(labelsIn(sandbox.path()), ElementsAre("step500:500", "main:-1"));
}

TEST(Opening, ReadsSideFilesAsPythonAndWindowsWriteThem)
{
    const Sandbox sandbox;
    sandbox.write("model.safetensors", oneFloat("w"));
    sandbox.write("config.json", "\xEF\xBB\xBF{\r\n\"rope\": {\"limit\": Infinity}, \"eps\": NaN\r\n}");
    sandbox.write("generation_config.json", "{oops");
    sandbox.write("passwords.json", "{}");
    const Checkpoint checkpoint = openCheckpoint(sandbox.path());
    EXPECT_EQ(checkpoint.findValue("config.rope.limit")->value.number(), INFINITY);
    EXPECT_THAT(findingOf(checkpoint, "unreadable-side-file")->message, HasSubstr("generation_config.json"));
    EXPECT_EQ(checkpoint.findFile("passwords.json"), nullptr);
}

TEST(Opening, NamesWhatItCannotMerge)
{
    const Sandbox sandbox;
    const std::string piece = contentOf(corpusPath("pt-state-dict/model.pt"));
    sandbox.write("orbax/_CHECKPOINT_METADATA", "{}");
    expectError([&] { openCheckpoint(sandbox.path("orbax")); }, ErrorKind::Missing, "Orbax");
    for (const char* pattern : {"neuron/model/dp_rank_00_tp_rank_0{}_pp_rank_00.pt", "meta/consolidated.0{}.pth",
                                "megatron/mp_rank_0{}/model_optim_rng.pt"}) {
        const std::string first = sandbox.write(fmt::format(fmt::runtime(pattern), 0), piece);
        EXPECT_EQ(findingOf(openCheckpoint(first), "rank-piece"), nullptr) << pattern;
        sandbox.write(fmt::format(fmt::runtime(pattern), 1), piece);
        EXPECT_NE(findingOf(openCheckpoint(first), "rank-piece"), nullptr) << pattern;
        const std::string_view name = pattern;
        if (name.starts_with("megatron")) {
            expectError([&] { openCheckpoint(sandbox.path("megatron")); }, ErrorKind::Unsupported, "under 'model'");
            continue;
        }
        const Checkpoint joined = openCheckpoint(sandbox.path(name.substr(0, name.find('/'))));
        ASSERT_FALSE(joined.tensors.empty());
        for (const Tensor& tensor : joined.tensors) {
            expectError([&] { bytesOf(*tensor.stored); }, ErrorKind::Unsupported, "no rule says how the ranks' pieces");
        }
    }
}

TEST(Opening, NeverPassesARenamedPieceOffAsTheWhole)
{
    const Sandbox sandbox;
    for (const char* piece : {"ranks-hybrid/actor/model_world_size_4_rank_0.pt",
                              "dcp-safetensors-shards/checkpoint/shard-00002-model-00001-of-00001.safetensors"}) {
        const Checkpoint checkpoint = openCheckpoint(sandbox.write("renamed", contentOf(corpusPath(piece))));
        ASSERT_NE(findingOf(checkpoint, "rank-piece"), nullptr) << piece;
        EXPECT_THAT(findingOf(checkpoint, "rank-piece")->keys, testing::Contains("up.weight"));
    }
    const std::string split = sandbox.write("renamed", contentOf(corpusPath("gguf-split/decoder-00001-of-00003.gguf")));
    expectError([&] { openCheckpoint(split); }, ErrorKind::Missing, "one of 3 files");
}

TEST(Opening, HoldsTheShardsAgainstTheirIndex)
{
    const Sandbox sandbox;
    sandbox.write("a.safetensors", oneFloat("w"));
    sandbox.write("b.safetensors", oneFloat("w"));
    sandbox.write("c.safetensors", oneFloat("extra"));
    sandbox.write("model.safetensors.index.json",
                  R"({"weight_map": {"x": "b.safetensors", "w": "a.safetensors", "y": "c.safetensors"}})");
    const Checkpoint checkpoint = openCheckpoint(sandbox.path());
    EXPECT_EQ(checkpoint.findTensor("w")->stored->placements().front().file, sandbox.path("a.safetensors"));
    ASSERT_EQ(checkpoint.findings.size(), 3U);
    EXPECT_THAT(checkpoint.findings[0].keys, ElementsAre("w"));
    EXPECT_THAT(checkpoint.findings[1].keys, ElementsAre("extra"));
    EXPECT_THAT(checkpoint.findings[2].keys, ElementsAre("x", "y"));
}

TEST(Opening, NotesWastedSpace)
{
    const Checkpoint both = openCheckpoint(corpusPath("hf-bin-and-safetensors/model"));
    EXPECT_EQ(std::ranges::count(both.files, FileRole::Ignored, &CheckpointFile::role), 4);
    EXPECT_THAT(findingOf(both, "duplicate-weights")->message, HasSubstr("pytorch_model-00001"));
    EXPECT_EQ(findingOf(openCheckpoint(corpusPath("pt-state-dict/model.pt")), "unused-storage"), nullptr);
}

TEST(Opening, GivesTiedKeysOneSource)
{
    const Checkpoint tied = openCheckpoint(corpusPath("hf-tied-bin/model"));
    EXPECT_EQ(tied.findTensor("lm_head.weight")->stored, tied.findTensor("model.embed_tokens.weight")->stored);
    const Checkpoint zero = openCheckpoint(corpusPath("zero-stage3-fp32/checkpoint"));
    EXPECT_EQ(zero.findTensor("master.head.weight")->stored, zero.findTensor("master.embed.weight")->stored);
}

TEST(Opening, KeepsNamesFromAnIndexInsideItsFolder)
{
    const Sandbox sandbox;
    const std::string outside = sandbox.write("outside.safetensors", oneFloat("w"));
    for (const std::string& name :
         {std::string("../outside.safetensors"), outside, std::string("a/../../outside.safetensors")}) {
        sandbox.write("model/model.safetensors.index.json", fmt::format(R"({{"weight_map": {{"w": "{}"}}}})", name));
        expectError([&] { openCheckpoint(sandbox.path("model"), partial); }, ErrorKind::Malformed, "not a file inside");
    }
    sandbox.write("secret.dat", "abcd");
    sandbox.write("offload/index.json", R"({"../secret": {"dtype": "uint8", "shape": [4]}})");
    expectError([&] { openCheckpoint(sandbox.path("offload")); }, ErrorKind::Malformed, "not a file inside");
    sandbox.write("zero/latest", "../model");
    expectError([&] { openCheckpoint(sandbox.path("zero/latest")); }, ErrorKind::Malformed, "not a file inside");
}

TEST(Opening, RefusesAHeaderThatContradictsItself)
{
    const Sandbox sandbox;
    const auto refuses = [&](std::string_view entries, std::size_t bytes, ErrorKind kind, std::string_view words) {
        expectError([&] { openCheckpoint(sandbox.write("x", safetensorsFile(entries, bytes))); }, kind, words);
    };
    const auto two = [](int begin) {
        return fmt::format(
            R"({{"a":{{"dtype":"U8","shape":[4],"data_offsets":[0,4]}},"b":{{"dtype":"U8","shape":[4],"data_offsets":[{},{}]}}}})",
            begin, begin + 4);
    };
    refuses(two(2), 6, ErrorKind::Malformed, "overlap");
    refuses(two(6), 10, ErrorKind::Malformed, "gap of 2 bytes");
    refuses(two(4), 5, ErrorKind::Truncated, "3 bytes too soon");
    refuses(two(4), 9, ErrorKind::Malformed, "1 byte past");
    refuses(R"({"a":{"dtype":"F32","shape":[3],"data_offsets":[0,4]}})", 4, ErrorKind::Malformed, "need 12");
    refuses(R"({"a":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", 0, ErrorKind::Malformed,
            "shape");
    refuses(R"({"a":{"dtype":"F32","shape":[-1],"data_offsets":[0,0]}})", 0, ErrorKind::Malformed, "not valid");
}

/// Whatever file is lost or cut, what is still offered has the values that it had.
TEST(Damage, LeavesTheRestReadableAndRight)
{
    for (const char* name : {"hf-sharded", "dcp-threads", "zero-stage2-fp32", "zero-stage3-sub-groups",
                             "zero-universal", "ranks-hybrid", "xla-xser", "gguf-split", "offload-safetensors"}) {
        const Checkpoint whole = openCheckpoint(corpusPath(name));
        std::size_t opened = 0;
        for (std::size_t i = 0; i < whole.files.size(); i += 1 + whole.files.size() / 6) {
            const CheckpointFile& victim = whole.files[i];
            const Sandbox sandbox;
            sandbox.copyCase(name);
            const std::string path = sandbox.path(victim.bytes->name().substr(corpusPath(name).size() + 1));
            i % 2 == 0 ? fs::resize_file(path, victim.size / 2) : void(fs::remove(path));
            const std::string location = sandbox.path(whole.location.substr(corpusPath(name).size() + 1));
            if (victim.role != FileRole::Data) {
                continue;
            }
            SCOPED_TRACE(path);
            EXPECT_THROW(openCheckpoint(location), Error);
            try {
                const Checkpoint damaged = openCheckpoint(location, partial);
                ++opened;
                EXPECT_THAT(findingOf(damaged, "damaged")->message, HasSubstr(baseName(path)));
                for (const Tensor& tensor : damaged.tensors) {
                    EXPECT_TRUE(!tensor.isReadable() ||
                                bytesOf(*tensor.stored) == bytesOf(*whole.findTensor(tensor.key)->stored))
                        << tensor.key;
                }
            } catch (const Error& error) {
                EXPECT_THAT(error.where(), HasSubstr(baseName(path))); // It held the index.
            }
        }
        EXPECT_GT(opened, 0U) << name;
    }
}

TEST(Placements, CoverEachShardedTensorOnce)
{
    for (const char* name : {"fsdp-v2-tensor-parallel", "zero-stage2-bf16", "zero-stage3-bf16", "ranks-hybrid"}) {
        const Checkpoint checkpoint = openCheckpoint(corpusPath(name));
        std::set<int> ranks;
        for (const Tensor& tensor : checkpoint.tensors) {
            std::uint64_t covered = 0;
            for (const Placement& part : tensor.stored->placements()) {
                covered += part.flat ? part.flat->count : elementCount(part.sizes);
                ranks.insert(part.rank.value_or(0));
                EXPECT_LE(part.fileOffset + part.bytes, fs::file_size(part.file));
            }
            EXPECT_EQ(covered, tensor.elements()) << name << ' ' << tensor.key;
        }
        EXPECT_GT(ranks.size(), 1U) << name;
    }
}

#ifdef __linux__
std::uint64_t bytesReadByProcess()
{
    std::string label;
    std::uint64_t bytes = 0;
    std::ifstream("/proc/self/io") >> label >> bytes;
    return bytes;
}

TEST(Opening, ReadingOneKeyReadsOnlyItsBytes)
{
    constexpr std::uint64_t each = 400'000;
    constexpr std::uint64_t overhead = 16'000;
    Checkpoint source{.abilities = {.usesGgmlNames = true}};
    for (int i = 0; i < 8; ++i) {
        source.tensors.push_back(makeTensor(fmt::format("w{}", i), floatSource({100, each / 400})));
    }
    if (bytesReadByProcess() == 0) {
        GTEST_SKIP() << "this kernel does not count what a process reads";
    }
    const Sandbox sandbox;
    for (const TargetInfo& target : allTargets()) {
        if (target.target != Target::NpyFile) {
            const std::string path =
                sandbox.write(target.label, layOut(source, target.target, {.maxShardBytes = 3 * each}));
            const std::uint64_t start = bytesReadByProcess();
            const Checkpoint checkpoint = openCheckpoint(path);
            const std::uint64_t opened = bytesReadByProcess();
            EXPECT_EQ(bytesOf(*checkpoint.findTensor("w5")->stored).size(), each);
            EXPECT_LT(opened - start, overhead) << target.label;
            EXPECT_THAT(bytesReadByProcess() - opened, testing::AllOf(testing::Ge(each), testing::Lt(each + overhead)))
                << target.label;
        }
    }
}
#endif

TEST(Steps, AreReadFromNamesAsTrainersWriteThem)
{
    for (const char* name :
         {"checkpoint-300", "global_step300", "iter_0000300", "epoch=2-step=300-loss=0.31.ckpt",
          "epoch=300-val_loss=0.31.ckpt", "model_300.pt", "model300.pth", "300", "model-300-0.91.pt", "step_0.3k"}) {
        EXPECT_EQ(stepIn(name), 300) << name;
    }
    for (const char* name : {"last.ckpt", "gpt2.pt", "model.fp16.safetensors"}) {
        EXPECT_EQ(stepIn(name), std::nullopt) << name;
    }
    std::vector<CheckpointChoice> run;
    for (const char* name : {"last", "epoch2_iter100", "epoch1_iter500"}) {
        run.push_back({name, name, stepIn(name)});
    }
    sortByStep(run);
    EXPECT_EQ(run[0].label + " " + run[2].label, "epoch1_iter500 last");
}

TEST(Steps, AreToldByTheNamesTogether)
{
    const auto runOf = [](std::initializer_list<const char*> names) {
        const Sandbox sandbox;
        for (const char* name : names) {
            sandbox.write(fmt::format("run/{}", name), "");
        }
        std::string text;
        for (const CheckpointChoice& choice : findCheckpoints(sandbox.path("run"))) {
            text += fmt::format("{}{} ", choice.series, choice.step.value_or(-1));
        }
        return text;
    };
    EXPECT_EQ(runOf({"resnet50_e1.pt", "resnet50_e100.pt", "resnet50_e2.pt", "gpt2.pt"}), "1 2 100 -1 ");
    EXPECT_EQ(runOf({"ckpt_ep1_loss2.512.pt", "ckpt_ep10_loss0.644.pt", "ckpt_ep2_loss1.731.pt"}), "1 2 10 ");
    EXPECT_EQ(runOf({"loss0.512.pt", "loss0.644.pt"}), "-1 -1 ");
    EXPECT_EQ(runOf({"G_1.pt", "D_1.pt", "G_2.pt", "D_2.pt"}), "D_#.pt1 G_#.pt1 D_#.pt2 G_#.pt2 ");
    EXPECT_EQ(runOf({"step_1.pt", "step_2.pt", "best_2.pt"}), "1 2 2 ");
    EXPECT_EQ(runOf({"step_1.pt", "weights_init.pt", "step_2.pt"}), "-1 1 2 ");
    EXPECT_EQ(runOf({"step_1.pt", "last.pt", "step_2.pt"}), "1 2 -1 ");
    EXPECT_EQ(runOf({"tokens_1.5B.pt", "tokens_500M.pt"}), "500000000 1500000000 ");
    EXPECT_EQ(runOf({"checkpoint1.pt", "checkpoint2.pt", "checkpoint_1_50.pt", "checkpoint_2_100.pt"}), "50 1 100 2 ");
    EXPECT_EQ(runOf({"epoch_0.pt", "step_50.pt", "epoch_1.pt"}), "epochs0 epochs1 steps50 ");
    EXPECT_EQ(runOf({"1_G.pt", "1_D.pt", "2_G.pt", "2_D.pt", "latest_G.pt"}),
              "#_D.pt1 #_G.pt1 #_D.pt2 #_G.pt2 #_G.pt-1 ");
}

} // namespace
} // namespace wscope::test_files
