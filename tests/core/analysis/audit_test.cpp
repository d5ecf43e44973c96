#include "core/analysis/audit/audit.h"
#include "core/analysis/audit/check_table.h"
#include "core/analysis/audit/evidence.h"
#include "core/analysis/report/report.h"
#include "core/analysis/statistics/distribution.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/edit/edit.h"
#include "core/formats/side_files/side_files.h"
#include "tests/core/test_tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using enum DType;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* up = "model.layers.2.mlp.up_proj.weight";
constexpr const char* embedding = "model.embed_tokens.weight";

using Change = std::function<void(std::vector<double>&)>;

/// A small Llama that looks trained, into which a test plants one fault.
class Audited : public testing::Test {
protected:
    Audited()
    {
        put(embedding, {40, 16});
        put("lm_head.weight", {40, 16});
        put("model.norm.weight", {16});
        for (int layer = 0; layer < 5; ++layer) {
            const auto key = [&](std::string_view module) {
                return fmt::format("model.layers.{}.{}.weight", layer, module);
            };
            put(key("input_layernorm"), {16});
            put(key("self_attn.qkv_proj"), {48, 16});
            put(key("mlp.up_proj"), {24, 16});
            put(key("mlp.down_proj"), {16, 24});
        }
        m_model.abilities.isModelFolder = true;
        configure(R"({"model_type": "llama", "architectures": ["LlamaForCausalLM"], "num_hidden_layers": 5,
                      "hidden_size": 16, "intermediate_size": 24, "vocab_size": 40, "tie_word_embeddings": false})");
    }

    Checkpoint& model() { return m_model; }

    void configure(std::string_view json)
    {
        for (PlainValue& value : sideValuesOf("config", parseJson(json, "config.json"))) {
            std::erase_if(m_model.values, [&](const PlainValue& old) { return old.key == value.key; });
            m_model.values.push_back(std::move(value));
        }
    }

    void drop(std::string_view glob)
    {
        std::erase_if(m_model.tensors, [&](const Tensor& tensor) { return globSelects(glob, tensor.key); });
    }

    void put(const std::string& key, const Shape& shape, const Change& change = {}, DType dtype = Float32)
    {
        std::vector<double> values = noise(elementCount(shape), ++m_seed);
        std::ranges::for_each(values, [](double& value) { value /= 50; });
        if (change) {
            change(values);
        }
        drop(key);
        m_model.tensors.push_back(makeTensor(key, sourceOf(dtype, shape, values)));
    }

    void copy(const std::string& from, const std::string& to)
    {
        const SourcePtr source = m_model.findTensor(from)->values;
        put(to, source->shape(), [&](auto& values) { values = numbersOf(source); });
    }

    void addExperts()
    {
        configure(R"({"num_experts": 4})");
        for (int layer = 1; layer < 5; ++layer) {
            drop(fmt::format("model.layers.{}.mlp", layer));
            for (int expert = 0; expert < 4; ++expert) {
                put(fmt::format("model.layers.{}.mlp.experts.{}.w1.weight", layer, expert), {24, 16});
                put(fmt::format("model.layers.{}.mlp.experts.{}.w2.weight", layer, expert), {16, 24});
            }
        }
    }

    void addOptimizer()
    {
        for (const Tensor& weight : std::vector(m_model.tensors)) {
            const std::string owner = "optimizer.state." + weight.key;
            put(owner + ".exp_avg", weight.shape());
            put(owner + ".exp_avg_sq", weight.shape(), filledWith(1e-4));
            put(owner + ".step", {}, filledWith(100));
        }
    }

    static Change filledWith(double value, std::size_t first = 0, std::size_t count = SIZE_MAX)
    {
        return [=](auto& values) { std::fill_n(&values[first], std::min(count, values.size() - first), value); };
    }

    static Change scaledBy(double factor, std::size_t first = 0, std::size_t count = SIZE_MAX)
    {
        return [=](auto& values) {
            std::ranges::for_each(std::span(values).subspan(first, std::min(count, values.size() - first)),
                                  [&](double& value) { value *= factor; });
        };
    }

    Audit audit() { return auditCheckpoint(m_model, m_cache); }

    std::vector<std::string> messages()
    {
        std::vector<std::string> all;
        std::ranges::transform(audit().findings, std::back_inserter(all),
                               [](const Finding& finding) { return finding.check + ": " + finding.message; });
        return all;
    }

    /// One cause must give one finding.
    Finding only(std::string_view check, std::string_view words)
    {
        EXPECT_THAT(messages(), ElementsAre(testing::AllOf(testing::StartsWith(std::string(check) + ":"),
                                                           HasSubstr(std::string(words)))));
        const Audit result = audit();
        return result.findings.empty() ? Finding() : result.findings.front();
    }

    void expectRepairs(const Finding& finding)
    {
        m_model = applyEdit(m_model, repairFor(finding, m_model).value());
        EXPECT_THAT(messages(), IsEmpty());
    }

    const StatsCache& cache() const { return m_cache; }

private:
    Checkpoint m_model;
    StatsCache m_cache;
    unsigned m_seed = 0;
};

TEST_F(Audited, ASoundModelGetsAVerdictAndACaveat)
{
    EXPECT_THAT(messages(), IsEmpty());
    EXPECT_TRUE(audit().isSound());
    EXPECT_THAT(audit().verdict(), testing::StartsWith("Nothing wrong in "));
    EXPECT_EQ(audit().caveat(), "Not checked: the tokenizer.");
    EXPECT_FALSE(auditStructure(model()).isSound());
    EXPECT_THAT(auditStructure(model()).notChecked, Contains("the values"));
}

TEST_F(Audited, AMissingTensorIsShownBesideItsPeersAndCanBeIgnored)
{
    drop(up);
    const Finding finding = only("missing-tensor", "model.layers.2 lacks mlp.up_proj.weight");
    EXPECT_THAT(finding.keys, ElementsAre(up));
    EXPECT_THAT(finding.why, HasSubstr("loads as random values"));
    EXPECT_TRUE(needsAnotherCheckpoint(finding));
    const std::vector<Evidence> evidence = evidenceOf(finding, model(), TensorIndex(model()), cache());
    ASSERT_EQ(evidence.size(), 5);
    EXPECT_FALSE(evidence[0].shape);
    EXPECT_EQ(evidence[1].shape, Shape({24, 16}));

    Audit result = audit();
    EXPECT_THAT(result.verdict(), testing::StartsWith("This will not load as it is: model.layers.2 lacks"));
    EXPECT_THAT(auditReport(model(), result, cache()), HasSubstr("Beside its peers"));
    result.ignore([](const Finding&) { return true; });
    EXPECT_THAT(result.verdict(), HasSubstr("apart from 1 ignored finding"));

    model().isSubset = true;
    EXPECT_THAT(messages(), IsEmpty());
}

TEST_F(Audited, TheFirstLayerMayLackAProjectionToo)
{
    drop("model.layers.0.mlp.up_proj");
    only("missing-tensor", "model.layers.0 lacks");
}

TEST_F(Audited, ARoleMayBeMissingFromEveryLayer)
{
    drop("*.down_proj");
    EXPECT_EQ(only("missing-tensor", "No layer").keys.size(), 5);
}

TEST_F(Audited, TheEndsOfTheModelMayBeMissing)
{
    for (const char* key : {"model.norm.weight", "lm_head.weight", embedding}) {
        const Shape shape = model().findTensor(key)->shape();
        drop(key);
        only("missing-tensor", key);
        put(key, shape);
    }
}

TEST_F(Audited, ALayerThatIsGoneIsOneFinding)
{
    drop("model.layers.3");
    only("missing-layers", "model.layers.3");
    model().values.clear();
    only("missing-layers", "model.layers.3");
}

TEST_F(Audited, DenseFirstLayersAndPredictionLayersAreHealthy)
{
    addExperts();
    put("model.layers.5.input_layernorm.weight", {16});
    put("model.layers.5.self_attn.qkv_proj.weight", {48, 32});
    EXPECT_THAT(messages(), IsEmpty());
}

TEST_F(Audited, AlternatingLayersAreHealthy)
{
    drop("model.layers.1.self_attn");
    drop("model.layers.3.self_attn");
    EXPECT_THAT(messages(), IsEmpty());
}

TEST_F(Audited, ExpertsAreCountedAgainstTheConfig)
{
    addExperts();
    drop("model.layers.2.mlp.experts.3.w1");
    only("missing-tensor", "experts.3 lacks w1.weight");
    drop("*.experts.3");
    EXPECT_EQ(only("missing-tensor", "declares 4 experts").keys.size(), 8);
}

TEST_F(Audited, WrongShapesAreNamedAndRepaired)
{
    put(up, {16, 24});
    expectRepairs(only("wrong-shape", "transposed"));
    put(up, {384});
    expectRepairs(only("wrong-shape", "flattened"));
    put(up, {18, 16});
    EXPECT_TRUE(needsAnotherCheckpoint(only("wrong-shape", "cut short")));
}

TEST_F(Audited, ShapesAreHeldAgainstTheConfig)
{
    configure(R"({"vocab_size": 37})");
    expectRepairs(only("wrong-shape", embedding));
    configure(R"({"intermediate_size": 48})");
    only("wrong-shape", "config.intermediate_size");
    configure(R"({"hidden_size": 20})");
    only("wrong-shape", "config.hidden_size");
}

TEST_F(Audited, TokensNeedRowsButRowsNeedNoTokens)
{
    const auto setTokenizer = [&](std::string_view added) {
        const std::string json = fmt::format(R"({{"model": {{"vocab": {{"a": 0}}}}, "added_tokens": [{}]}})", added);
        model().files = {{"tokenizer.json", FileRole::Side, json.size(), bytesInMemory("tokenizer.json", json)}};
    };
    setTokenizer(R"({"id": 39, "content": "<pad>"}, {"id": 40, "content": "<mask>"})");
    EXPECT_THAT(messages(), IsEmpty());
    EXPECT_EQ(audit().caveat(), "");
    setTokenizer(R"({"id": 40, "content": "<pad>"})");
    only("vocabulary-mismatch", "<pad>");
}

TEST_F(Audited, ValuesAreHeldAgainstTheirPeers)
{
    const std::vector<std::tuple<Change, std::string, std::string>> faults{
        {scaledBy(1000), "odd-scale", "larger"},
        {scaledBy(1e-3), "odd-scale", "smaller"},
        {filledWith(0), "zero-matrix", up},
        {filledWith(0.01), "constant-matrix", up},
        {filledWith(0, 12 * 16UL), "dead-rows", "rows 12 to 23"},
        {filledWith(5000, 7, 1), "spike", "[0, 7]"},
        {filledWith(NAN, 7, 1), "not-finite", "[0, 7]"},
    };
    for (const auto& [change, check, words] : faults) {
        put(up, {24, 16}, change);
        EXPECT_THAT(only(check, words).keys, ElementsAre(up));
    }
    for (const Change& healthy : {scaledBy(8), filledWith(3, 7, 1), filledWith(0, 32, 32)}) {
        put(up, {24, 16}, healthy);
        EXPECT_THAT(messages(), IsEmpty());
    }
}

TEST_F(Audited, DeadColumnsCountToo)
{
    put(up, {24, 16}, [](auto& values) {
        for (std::size_t row = 0; row < 24; ++row) {
            std::fill_n(&values[row * 16 + 8], 8, 0);
        }
    });
    only("dead-rows", "columns 8 to 15");
}

TEST_F(Audited, BFloat16BitsAreKnownUnderFloat16sName)
{
    drop(up);
    const std::string bits = bytesOf(
        *sourceOf(BFloat16, {24, 16}, numbersOf(model().findTensor("model.layers.1.mlp.up_proj.weight")->values)));
    model().tensors.push_back(makeTensor(up, denseSource(Float16, {24, 16}, bytesInMemory("bits", bits))));
    only("mislabelled-dtype", up);
}

TEST_F(Audited, ACopiedLayerIsOneFindingButSharedLayersAreHealthy)
{
    const auto copyLayer = [&](int to) {
        for (const char* role : {"self_attn.qkv_proj", "mlp.up_proj", "mlp.down_proj"}) {
            copy(fmt::format("model.layers.0.{}.weight", role), fmt::format("model.layers.{}.{}.weight", to, role));
        }
    };
    copyLayer(2);
    EXPECT_THAT(only("copied-weights", "2 more copies").keys, Contains(up));
    std::ranges::for_each(std::array{1, 3, 4}, copyLayer);
    EXPECT_THAT(messages(), IsEmpty());
}

TEST_F(Audited, ExpertsAreJudgedInsideAStack)
{
    constexpr std::size_t size = 24 * 16UL;
    const auto stack = [&](const Change& change) { put("model.layers.0.experts.w1", {8, 24, 16}, change); };
    stack(scaledBy(1e-3, 5 * size, size));
    only("dead-rows", "expert 5");
    stack(scaledBy(1e3, 5 * size, size));
    only("odd-scale", "expert 5");
    stack([](auto& values) { std::copy_n(&values[size], size, &values[5 * size]); });
    only("copied-weights", "expert 5 repeats expert 1");
}

TEST_F(Audited, ARoleOfZerosIsAFaultUnlessItStartsSo)
{
    const auto zero = [&](std::string_view module) {
        for (int layer = 0; layer < 5; ++layer) {
            put(fmt::format("model.layers.{}.{}.weight", layer, module), {16, 24}, filledWith(0));
        }
    };
    zero("zero_linear");
    EXPECT_THAT(messages(), IsEmpty());
    zero("mlp.down_proj");
    only("zero-matrix", "in all 5 layers");
}

TEST_F(Audited, BuffersHaveTheirOwnRules)
{
    put("bn.running_var", {4}, [](auto& values) { values = {1, 0, -0.02, 1}; });
    expectRepairs(only("negative-variance", "bn.running_var"));
    put("position_ids", {1, 4}, [](auto& values) { values = {0, 1, 1.9999, 3}; });
    expectRepairs(only("broken-position-ids", "1 position"));
}

TEST_F(Audited, PrefixesStopFromPretrained)
{
    for (const std::string prefix : {"_orig_mod.", "base_model.model."}) {
        std::ranges::for_each(model().tensors, [&](Tensor& tensor) { tensor.key.insert(0, prefix); });
        expectRepairs(only("unloadable-keys", prefix));
    }
    model() = checkpointOf({{"module.fc.weight", noiseSource(Float32, {4})}});
    expectRepairs(only("wrapper-prefix", "module."));
}

TEST_F(Audited, TheConfigMayNameCodeOrAnotherDType)
{
    configure(R"({"dtype": "bfloat16"})");
    expectRepairs(only("config-dtype", "bfloat16"));
    configure(R"({"auto_map": {"AutoModel": "modeling_x.X"}})");
    only("own-code", "modeling_x.X");
}

TEST_F(Audited, PlaceholdersAndEmptyFilesAreErrors)
{
    put(up, {0});
    only("empty-weight", up);
    model().tensors.clear();
    only("empty-checkpoint", "no tensors");
}

TEST_F(Audited, AnUntiedCopyOfATiedHeadDisagrees)
{
    configure(R"({"tie_word_embeddings": true})");
    only("replicas-disagree", "lm_head.weight");
    copy(embedding, "lm_head.weight");
    EXPECT_THAT(messages(), IsEmpty());
}

TEST_F(Audited, NotesSayWhatCouldBeBetter)
{
    put(embedding, {40, 16}, filledWith(0, 32, 16));
    only("untrained-rows", ": 2");
    model() = checkpointOf({{"w", sourceOf(Float32, {2}, {0.1, 1e6})}});
    only("float16-overflow", "w");
    model() = checkpointOf({{"w", sourceOf(Float32, {99}, numbersOf(noiseSource(BFloat16, {99})))}});
    expectRepairs(only("halvable", "bfloat16"));
}

TEST_F(Audited, AdaptersAreKnownUnderAnyTrainersNames)
{
    for (const char* key : {"q.lora_B.weight", "lora_unet_up_blocks_0_q.lora_up.weight", "to_q_lora.up.weight",
                            "blk.0.attn_q.weight.lora_b"}) {
        model() = {};
        put("q.lora_A.weight", {4, 16});
        put(key, {16, 4}, filledWith(0));
        EXPECT_THAT(only("untrained-adapter", "zero").keys, ElementsAre(key));
    }
}

TEST_F(Audited, OptimizerStateIsHeldAgainstTheRest)
{
    addOptimizer();
    EXPECT_THAT(messages(), IsEmpty());
    const Checkpoint sound = model();
    const std::string owner = std::string("optimizer.state.") + up;
    const auto expect = [&](std::string_view check, std::string_view words) {
        only(check, words);
        model() = sound;
    };
    drop(owner);
    expect("missing-state", up);
    put(owner + ".exp_avg_sq", {24, 16}, filledWith(0));
    expect("unmoved-state", up);
    put(owner + ".exp_avg_sq", {24, 16}, filledWith(-1));
    expect("negative-second-moment", up);
    put(owner + ".exp_avg", {20, 16});
    expect("state-mismatch", "20 × 16");
    put(owner + ".step", {}, filledWith(60));
    expect("state-mismatch", "The step is 60");

    drop("optimizer.state.model.layers.0");
    drop("optimizer.state.*.input_layernorm");
    EXPECT_THAT(messages(), IsEmpty()) << "frozen layers and roles are healthy";
}

TEST(Packaging, NewerWeightsThatLoadersPassOverAreStale)
{
    const Sandbox sandbox;
    const auto write = [&](std::string_view name, char value) {
        std::string content = safetensorsFile(R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})", 4);
        content.back() = value;
        return sandbox.write(name, content);
    };
    const auto checks = [&] {
        StatsCache cache;
        std::vector<std::string> found;
        std::ranges::transform(auditCheckpoint(openCheckpoint(sandbox.path()), cache).findings,
                               std::back_inserter(found), &Finding::check);
        return found;
    };
    sandbox.write("config.json", "{}");
    const std::string taken = write("model.safetensors", 60);
    write("model-00001-of-00001.safetensors", 60);
    sandbox.write("model.safetensors.index.json", R"({"weight_map": {"w": "model-00001-of-00001.safetensors"}})");
    EXPECT_THAT(checks(), ElementsAre("duplicate-weights"));
    write("model-00001-of-00001.safetensors", 61);
    EXPECT_THAT(checks(), ElementsAre("stale-weights"));
    std::filesystem::last_write_time(taken, std::filesystem::file_time_type::clock::now() + std::chrono::hours(1));
    EXPECT_THAT(checks(), ElementsAre("duplicate-weights"));
}

TEST(Packaging, ATensorThatTheIndexOmitsIsAMismatch)
{
    const Sandbox sandbox;
    sandbox.write(
        "a.safetensors",
        safetensorsFile(
            R"({"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"v":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}})",
            2));
    sandbox.write("model.safetensors.index.json", R"({"weight_map": {"w": "a.safetensors"}})");
    const Audit audit = auditStructure(openCheckpoint(sandbox.path()));
    ASSERT_EQ(audit.findings.size(), 1);
    EXPECT_EQ(audit.findings[0].check, "index-mismatch");
    EXPECT_THAT(audit.findings[0].keys, ElementsAre("v"));
}

TEST(Packaging, TwoPathsToOneKeyAreNoted)
{
    CheckpointBuilder builder("", false, {});
    builder.checkpoint.tensors = {nestedTensor({"a.b", "c"}, {1}), nestedTensor({"a", "b.c"}, {1})};
    const Audit audit = auditStructure(std::move(builder).finish());
    ASSERT_EQ(audit.findings.size(), 1);
    EXPECT_EQ(audit.findings[0].check, "repeated-key");
}

TEST(RowFigures, HoldAcrossChunksAndStretches)
{
    constexpr std::uint64_t rows = 4300;
    constexpr std::uint64_t columns = 1001;
    std::vector<float> values(rows * columns, -1);
    // The first stretch ends inside row 4190.
    std::fill_n(&values[4180 * columns], 30 * columns, 0);
    values[4190 * columns + 3] = 2;
    for (std::uint64_t row = 0; row < rows; ++row) {
        std::fill_n(&values[row * columns + 992], 9, -0.0F);
    }
    const RowFigures figures = measureDistribution(floatSource({rows, columns}, values))->stats.rows;
    EXPECT_EQ(std::tuple(figures.zeroRows.count, figures.zeroRows.runStart, figures.zeroRows.runLength),
              std::tuple(29, 4191, 19));
    EXPECT_EQ(std::tuple(figures.zeroColumns.count, figures.zeroColumns.runStart), std::tuple(9, 992));
    EXPECT_EQ(figures.typicalPeak, 1);
}

TEST(RowFigures, AreAlikeInEveryWidthOfFloat)
{
    for (const DType dtype : {Float16, BFloat16, Float32, Float64}) {
        for (const std::uint64_t columns : {3, 32, 45}) {
            std::vector<double> values(4 * columns);
            values[columns - 1] = -3;
            values[3 * columns] = 2;
            const RowFigures figures = measureDistribution(sourceOf(dtype, {4, columns}, values))->stats.rows;
            EXPECT_EQ(std::tuple(figures.zeroRows.runStart, figures.zeroRows.runLength, figures.zeroColumns.count,
                                 figures.typicalPeak),
                      std::tuple(1, 2, columns - 2, 3));
        }
    }
}

TEST(Checks, AreTheTablesOfTheManual)
{
    std::vector<std::string> documented;
    std::string section;
    const std::string manual = contentOf("docs/audit.md");
    for (const std::string_view line : split(manual, '\n')) {
        section = line.starts_with("## ") ? toLower(line.substr(3)) : section;
        if (line.starts_with("| `")) {
            const std::vector<std::string_view> cells = split(line, '|');
            documented.push_back(fmt::format("{} {}: {}", section, trim(cells[1]), trim(cells[3])));
        }
    }
    std::vector<std::string> built;
    for (const Check& check : allChecks()) {
        built.push_back(fmt::format("{}s `{}`: {}", nameOf(check.severity), check.id, fmt::join(check.repairs, "; ")));
        EXPECT_EQ(check.outcome.empty(), check.severity == Severity::Note) << check.id;
    }
    EXPECT_THAT(documented, testing::UnorderedElementsAreArray(built));
}

} // namespace
} // namespace wscope
