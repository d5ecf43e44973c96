#include "core/analysis/compare/comparison.h"
#include "core/base/crc32c.h"
#include "core/containers/leveldb_table.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"
#include "core/io/decoded_bytes.h"
#include "core/io/endian.h"
#include "core/tensor/views.h"
#include "core/training/parameters.h"
#include "tests/core/test_tensors.h"

namespace wscope::test_files {
namespace {

using namespace test_tensors;

std::string casePath(const std::string& relative)
{
    return corpusPath("../frameworks/" + relative);
}

void copyTree(const std::string& from, const std::string& to)
{
    std::filesystem::create_directories(to);
    std::filesystem::copy(casePath(from), to, std::filesystem::copy_options::recursive);
}

TEST(Frameworks, AnyFileOfATensorFlowCheckpointOpensIt)
{
    for (const char* name : {"model.ckpt", "model.ckpt.index", "model.ckpt.data-00001-of-00003", "checkpoint", "."}) {
        EXPECT_EQ(openCheckpoint(casePath("tf-sliced/run/") + name).tensors.size(), 3) << name;
    }
}

TEST(Frameworks, ALostDataFileIsDamage)
{
    for (const auto& [folder, lost] :
         {std::pair{"tf-sliced/run", "model.ckpt.data-00001-of-00003"}, {"onnx-external-data", "model.onnx.data"}}) {
        const Sandbox sandbox;
        copyTree(folder, sandbox.path());
        std::filesystem::resize_file(sandbox.path(lost), 100);
        expectError([&] { openCheckpoint(sandbox.path()); }, ErrorKind::Truncated, lost);
        std::filesystem::remove(sandbox.path(lost));
        expectError([&] { openCheckpoint(sandbox.path()); }, ErrorKind::Missing, lost);
        const Checkpoint rest = openCheckpoint(sandbox.path(), {.partial = true});
        EXPECT_FALSE(std::ranges::all_of(rest.tensors, &Tensor::isReadable));
    }
}

TEST(Frameworks, ATableMayHaveSnappyBlocks)
{
    using namespace std::string_literals;
    std::string table;
    const auto addBlock = [&](const std::string& block) {
        table += block;
        appendLittle<std::uint32_t>(table, maskedCrc32c(block));
    };
    const std::string restarts = "\0\0\0\0\1\0\0\0"s;
    // Snappy gives the length, 13, and then one literal of that many bytes. The last byte is the kind of block.
    addBlock("\x0D\x30\0\1\1kv"s + restarts + '\1');
    addBlock("\0\1\2l\0\x0F"s + restarts + '\0');
    table += "\0\0\x14\x0E"s + std::string(36, '\0') + "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
    EXPECT_THAT(readLevelDbTable(*bytesInMemory("table", table)), testing::ElementsAre(testing::Pair("k", "v")));
    table[5] = 'x';
    expectError([&] { readLevelDbTable(*bytesInMemory("table", table)); }, ErrorKind::Malformed, "checksum");
}

TEST(Frameworks, AnOrbaxRunIsItsFinishedSteps)
{
    const Sandbox sandbox;
    for (const char* step : {"20", "100", "120.orbax-checkpoint-tmp-7"}) {
        copyTree("orbax-manager-step/run/3", sandbox.path(step));
    }
    sandbox.write("metadata/_ROOT_METADATA", "{}");
    std::filesystem::remove(sandbox.path("20/_CHECKPOINT_METADATA")); // as older releases leave it
    const std::vector<CheckpointChoice> steps = findCheckpoints(sandbox.path());
    ASSERT_EQ(steps.size(), 2);
    EXPECT_EQ(steps[0].label, "20");
    EXPECT_EQ(steps[1].step, 100);
    expectError([&] { openCheckpoint(sandbox.path("120.orbax-checkpoint-tmp-7")); }, ErrorKind::Truncated, "finish");
}

TEST(Frameworks, AnExportBesideACheckpointIsNoSecondChoice)
{
    const Sandbox sandbox;
    sandbox.write("model.onnx", contentOf(casePath("onnx-raw-data/model.onnx")));
    EXPECT_EQ(openCheckpoint(sandbox.path()).format, "onnx");
    sandbox.write("best.pt", contentOf(corpusPath("pt-sparse/model.pt")));
    EXPECT_EQ(openCheckpoint(sandbox.path()).format, "pytorch");
}

TEST(Frameworks, AdamsMomentsStandBesideTheirParameters)
{
    struct Row {
        const char* file;
        const char* weight;
        const char* secondMoment;
    };
    for (const Row& row : {
             Row{"orbax-manager-step/run/3", "state.params.layers.1.kernel", "state.opt_state.0.nu.layers.1.kernel"},
             Row{"flax-train-state/state.msgpack", "state.params.layers_1.scale",
                 "state.opt_state.0.nu.layers_1.scale"},
             Row{"tf-name-based/run", "dense_1/bias", "dense_1/bias/Adam_1"},
             Row{"tf-object-based/run", "model/layers/0/kernel", "model/layers/0/kernel/.OPTIMIZER_SLOT/optimizer/v"},
             Row{"keras-legacy-h5/model.h5", "model_weights.norm.tiny.norm.beta",
                 "optimizer_weights.adam.tiny_norm_beta_velocity"},
             Row{"keras-archive/model.keras", "layers.embedding.vars.0", "optimizer.vars.3"},
         }) {
        SCOPED_TRACE(row.file);
        const Checkpoint checkpoint = openCheckpoint(casePath(row.file));
        const ParameterLinks links = linkParameters(checkpoint, true);
        const auto parameter = links.parameterOf[TensorIndex(checkpoint).find(row.weight).value()];
        ASSERT_TRUE(parameter);
        EXPECT_EQ(checkpoint.tensors[links.parameters[*parameter].findState("exp_avg_sq").value()].key,
                  row.secondMoment);
        EXPECT_EQ(links.unlinkedStates, 0);
    }
    const ParameterLinks links = linkParameters(openCheckpoint(casePath("orbax-manager-step/run/3")), true);
    EXPECT_EQ(links.parameters.front().step, 3);
}

TEST(Frameworks, NamesSayWhatATensorIs)
{
    EXPECT_EQ(roleOf("params.layers_3.Dense_1.kernel"), "params.layers_*.Dense_1.kernel");
    EXPECT_EQ(roleOf("layers.dense_2.vars.1"), "layers.dense_*.vars.1");
    EXPECT_EQ(layerKeyOf("bert/encoder/layer_7/output/dense/kernel").value().layer, 7);
    EXPECT_EQ(layerKeyOf("bert.encoder.layer_._7.output.dense.kernel:0").value().stack, "bert.encoder.layer");
    EXPECT_EQ(layerKeyOf("opt_state.0.mu.layers.2.kernel").value().layer, 2);
    EXPECT_FALSE(layerKeyOf("transformer.ln_1.weight"));
    for (const char* key : {"params.norm.scale", "bert/LayerNorm/gamma", "layers.layer_normalization_1.vars.0"}) {
        EXPECT_EQ(meaningOf(key).module, ModuleKind::Norm) << key;
        EXPECT_EQ(meaningOf(key).leaf, LeafKind::Weight) << key;
    }
    EXPECT_EQ(meaningOf("wte.embedding").module, ModuleKind::TokenEmbedding);
    EXPECT_EQ(meaningOf("mlp.up_proj.scale").leaf, LeafKind::Other);
    EXPECT_TRUE(isRunningVariance("batch_stats.bn.var"));
    EXPECT_TRUE(isBuffer("layers.batch_normalization.vars.2", 1));
}

TEST(Frameworks, APortLinesUpWithItsOriginal)
{
    const SourcePtr square = noiseSource(DType::Float32, {6, 6}, 1);
    const SourcePtr convolution = noiseSource(DType::Float32, {4, 3, 2, 5}, 2);
    const SourcePtr depthwise = noiseSource(DType::Float32, {4, 1, 3, 3}, 3);
    const SourcePtr table = noiseSource(DType::Float32, {6, 6}, 4);
    const SourcePtr scale = noiseSource(DType::Float32, {6}, 5);
    const CheckpointPtr original = shared(checkpointOf({{"model.layers.0.query.weight", square},
                                                        {"model.stem.weight", convolution},
                                                        {"model.mix.weight", depthwise},
                                                        {"model.embed.weight", table},
                                                        {"model.norm.weight", scale}}));
    Checkpoint port =
        checkpointOf({{"params.layers_0.query.kernel", viewSource(square, {6, 2, 3}, 0, {1, 18, 6})},
                      {"params.stem.kernel", viewSource(convolution, {2, 5, 3, 4}, 0, {5, 1, 10, 30})},
                      {"params/mix/depthwise_kernel:0", viewSource(depthwise, {3, 3, 4, 1}, 0, {3, 1, 9, 9})},
                      {"params.embed.embedding", table},
                      {"params.norm.scale", scale}});
    port.location = "port";
    for (const bool isPortLeft : {false, true}) {
        Comparison comparison =
            isPortLeft ? beginComparison(shared(port), original) : beginComparison(original, shared(port));
        finishComparison(comparison);
        ASSERT_EQ(comparison.results.size(), 5);
        for (std::size_t i = 0; i < comparison.results.size(); ++i) {
            EXPECT_EQ(comparison.results[i].status, Status::Identical) << comparison.keyOf(i);
        }
    }
}

TEST(Frameworks, AnOnnxModelLinesUpWithItsOriginalAndWithItsOwnExport)
{
    const SourcePtr weight = noiseSource(DType::Float32, {4, 4});
    const Checkpoint exported = checkpointOf({{"onnx::MatMul_7", viewSource(weight, {4, 4}, 0, {1, 4})},
                                              {"/fc/Constant_output_0", noiseSource(DType::Float32, {1})}});
    Checkpoint model = exported;
    model.location = "model.onnx";
    model.values = {{.key = "ir_version", .value = 8}, {.key = "source_names.onnx::MatMul_7", .value = "fc.weight"}};
    for (const Checkpoint& other : {checkpointOf({{"fc.weight", weight}}), exported}) {
        Comparison comparison = beginComparison(shared(other), shared(model));
        finishComparison(comparison);
        EXPECT_EQ(comparison.results.size(), other.tensors.size());
        EXPECT_EQ(std::ranges::count(comparison.results, Status::Identical, &PairResult::status), other.tensors.size());
    }
}

TEST(Frameworks, KerasFormatsLineUpByTheLayersOwnNames)
{
    const CheckpointPtr keras = shared(openCheckpoint(casePath("keras-archive/model.keras")));
    const SourcePtr kernel = keras->findTensor("layers.dense_1.vars.0")->stored;
    const Shape turned{kernel->shape()[1], kernel->shape()[0]};
    Comparison comparison = beginComparison(
        shared(checkpointOf({{"head.weight", viewSource(kernel, turned, 0, {1, turned[0]})},
                             {"norm.running_var", keras->findTensor("layers.batch_normalization.vars.3")->stored}})),
        keras);
    finishComparison(comparison);
    EXPECT_EQ(std::ranges::count(comparison.results, Status::Identical, &PairResult::status), 2);
}

TEST(Frameworks, ChunksSideBySideAreEachDecodedOnce)
{
    // A Zstandard frame with a small window and one raw block of 64 KiB.
    constexpr std::size_t size = 64 << 10;
    const std::string frame = std::string("\x28\xB5\x2F\xFD\x00\x38\x01\x00\x08", 9) + std::string(size, 'x');
    const auto counted = std::make_shared<CountingBytes>(bytesInMemory("chunk", frame));
    std::vector<ByteSourcePtr> chunks(64);
    std::ranges::generate(chunks, [&] { return decodedBytes(counted, StreamCoding::Zstandard, size); });
    std::vector<std::byte> buffer(8192);
    for (std::size_t offset = 0; offset < size; offset += buffer.size()) {
        for (const ByteSourcePtr& chunk : chunks) {
            chunk->read(offset, buffer);
        }
    }
    EXPECT_EQ(counted->bytes, chunks.size() * frame.size());
}

} // namespace
} // namespace wscope::test_files
