#include "core/analysis/compare/comparison.h"
#include "core/analysis/statistics/overview.h"
#include "core/analysis/timeline/timeline.h"
#include "core/conventions/key_meaning.h"
#include "core/export/write/run.h"
#include "core/formats/side_files/side_files.h"
#include "tests/core/test_tensors.h"

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using testing::HasSubstr;

Checkpoint trainingState(double weight, double step)
{
    return checkpointOf({{"h.0.mlp.weight", sourceOf(DType::Float32, {2, 2}, std::vector(4, weight))},
                         {"h.0.attn.bias", sourceOf(DType::Float32, {1, 1, 2, 2}, {1, 0, 1, 1})},
                         {"optimizer.state.0.exp_avg", sourceOf(DType::Float32, {2, 2}, std::vector(4, 1 / step))},
                         {"optimizer.state.0.step", sourceOf(DType::Float32, {}, {step})},
                         {"rng_state.cpu", sourceOf(DType::Int64, {2}, {1e9, 1e9 + step})}});
}

TEST(Totals, CoverTheWeightsWithTheOptimizerApart)
{
    const Checkpoint before = trainingState(0.01, 100);
    EXPECT_EQ(overviewOf(before, linkParameters(before)).parameters, 4);
    Comparison comparison = beginComparison(shared(before), shared(trainingState(0.07, 200)));
    finishComparison(comparison);
    EXPECT_NEAR(totalsOf(comparison).weights->relativeL2(), 6, 1e-5);
    EXPECT_NEAR(totalsOf(comparison).moments->relativeL2(), 0.5, 1e-5);
    EXPECT_THAT(summaryOf(comparison),
                HasSubstr("The weights differ by 600% in L2 and the optimizer's moments by 50%."));
}

TEST(Totals, OfATimelineCoverTheWeights)
{
    const Sandbox sandbox;
    for (const auto& [weight, step] : {std::pair(0.01, 100), {0.07, 200}}) {
        runExport(planExport(shared(trainingState(weight, step)),
                             {.output = sandbox.path(fmt::format("run/step-{}.safetensors", step))}));
    }
    const Timeline timeline =
        buildTimeline(checkpointsOfRun(std::array{sandbox.path("run")}), {}, {}, ScanStore(sandbox.path("cache")));
    EXPECT_NEAR(timeline.seriesOf("").back().change->relativeL2(), 6, 1e-5);
    EXPECT_NEAR(timeline.seriesOf("optimizer").back().change->relativeL2(), 0.5, 1e-5);
}

TEST(TiedHead, OnOneSideIsADifferenceOnlyIfItIsNotTheTie)
{
    const auto differences = [](const Value& config, unsigned headSeed, bool swapped) {
        Checkpoint lean = checkpointOf({{"transformer.wte.weight", noiseSource(DType::Float32, {4, 4})}});
        Checkpoint full = checkpointOf({{"transformer.wte.weight", noiseSource(DType::Float32, {4, 4})},
                                        {"lm_head.weight", noiseSource(DType::Float32, {4, 4}, headSeed)}});
        lean.values = full.values = sideValuesOf("config", config);
        Comparison comparison = beginComparison(shared(swapped ? full : lean), shared(swapped ? lean : full));
        finishComparison(comparison);
        std::vector<std::string> keys;
        for (const std::size_t pair : differencesOutside(comparison, {})) {
            keys.push_back(comparison.keyOf(pair));
        }
        return keys;
    };
    const Value gpt2 = Value::dict({{"model_type", "gpt2"}});
    for (const bool swapped : {false, true}) {
        EXPECT_THAT(differences(gpt2, 1, swapped), testing::IsEmpty());
        EXPECT_THAT(differences(gpt2, 2, swapped), testing::ElementsAre("lm_head.weight"));
        EXPECT_THAT(differences(gpt2.with("tie_word_embeddings", false), 1, swapped),
                    testing::ElementsAre("lm_head.weight"));
    }
}

TEST(KeyMeaning, IsTheSameUnderEachFrameworksNames)
{
    const std::map<ModuleKind, std::vector<std::string_view>> keys{
        {ModuleKind::TokenEmbedding,
         {"model.embed_tokens.weight", "wte.weight", "token_embd.weight", "shared.weight",
          "bert.embeddings.word_embeddings.weight"}},
        {ModuleKind::OtherEmbedding, {"wpe.weight", "embeddings.position_embeddings.weight"}},
        {ModuleKind::Head, {"lm_head.weight", "output.weight", "embed_out.weight"}},
        {ModuleKind::Router,
         {"layers.1.mlp.gate.weight", "layers.1.mlp.gate.e_score_correction_bias", "blk.1.ffn_gate_inp.weight"}},
        {ModuleKind::Norm, {"h.0.ln_1.weight", "layer.0.output.LayerNorm.gamma", "embedding_norm.weight"}},
        {ModuleKind::AttentionOutput, {"h.0.attn.c_proj.weight", "layer.0.attention.output.dense.weight"}},
        {ModuleKind::Down, {"h.0.mlp.c_proj.weight", "layer.0.output.dense.weight", "layers.0.mlp.experts.down_proj"}},
    };
    for (const auto& [kind, ofKind] : keys) {
        for (const std::string_view key : ofKind) {
            EXPECT_EQ(meaningOf(key).module, kind) << key;
        }
    }
    const KeyMeaning expert = meaningOf("model.layers.3.mlp.experts.5.up_proj.weight");
    EXPECT_EQ(expert.layer, 3);
    EXPECT_EQ(expert.expert, 5);
}

} // namespace
} // namespace wscope
