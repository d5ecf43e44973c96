#include "core/analysis/maps/layer_map.h"
#include "core/analysis/maps/parts.h"
#include "core/analysis/maps/vocabulary.h"
#include "tests/core/test_tensors.h"

namespace wscope {
namespace {

using namespace test_tensors;
using testing::ElementsAre;

PartFinder finderFor(const Value::Fields& config)
{
    Checkpoint checkpoint;
    for (const auto& [name, value] : config) {
        checkpoint.values.push_back({.key = "config." + name, .value = value});
    }
    return PartFinder(checkpoint);
}

TEST(Parts, HeadsFollowTheConfigAndAreNeverGuessed)
{
    const PartFinder llama = finderFor({{"hidden_size", 8}, {"num_attention_heads", 4}, {"num_key_value_heads", 2}});
    EXPECT_EQ(llama.layoutOf("layers.0.self_attn.k_proj.weight", {4, 8}).value().count, 2);
    EXPECT_EQ(llama.layoutOf("layers.0.self_attn.o_proj.weight", {8, 8}).value().axis, 1);
    EXPECT_FALSE(llama.layoutOf("layers.0.self_attn.o_proj.bias", {8}));
    EXPECT_FALSE(llama.layoutOf("layers.0.self_attn.q_proj.weight", {16, 8}));
    EXPECT_FALSE(llama.layoutOf("layers.0.self_attn.qkv_proj.weight", {16, 8}));
    EXPECT_FALSE(finderFor({}).layoutOf("layers.0.self_attn.q_proj.weight", {8, 8}));

    const PartFinder gpt2 = finderFor({{"model_type", "gpt2"}, {"n_embd", 8}, {"n_head", 2}});
    const PartLayout fused = gpt2.layoutOf("h.0.attn.c_attn.weight", {8, 24}).value();
    EXPECT_EQ(fused.axis, 1);
    EXPECT_EQ(fused.nameOf(3), "key head 1");
    EXPECT_EQ(gpt2.layoutOf("h.0.attn.c_proj.weight", {8, 8}).value().axis, 0);
}

TEST(Parts, AreMeasuredAlongEitherAxis)
{
    const SourcePtr matrix = sourceOf(DType::Float32, {2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
    EXPECT_EQ(statsOfParts(*matrix, {.axis = 1, .count = 2, .length = 2}, {})[1].mean, 5.5);
    EXPECT_EQ(statsOfParts(*matrix, {.axis = 0, .count = 2}, {})[1].mean, 6.5);
}

TEST(Parts, TokensTakeTheirTextFromAGgufHeader)
{
    Checkpoint checkpoint;
    checkpoint.values.push_back({.key = "tokenizer.ggml.tokens", .value = Value::list({"<s>", "a"})});
    EXPECT_EQ(labelOfPart({PartKind::Tokens}, 1, vocabularyOf(checkpoint)), "a");
    EXPECT_EQ(labelOfPart({PartKind::Tokens}, 2, vocabularyOf(checkpoint)), "token 2");
}

TEST(LayerMap, ShowsADeadExpertAndOrdersRolesAsDataFlows)
{
    const std::vector<KeyedMetric> entries{{"h.0.experts.0.w1.weight", 1},     {"h.0.experts.1.w1.weight", 1e-6},
                                           {"h.1.experts.0.w1.weight", 1},     {"h.1.experts.1.w1.weight", 3},
                                           {"h.0.self_attn.q_proj.weight", 2}, {"h.1.self_attn.q_proj.weight", 2}};
    const auto shown = [&](const LayerMapRequest& request) {
        std::vector<std::optional<double>> values;
        std::ranges::transform(layerMapOf(entries, request).grid.cells, std::back_inserter(values),
                               &LayerGrid::Cell::value);
        return values;
    };
    EXPECT_THAT(shown({}), ElementsAre(2, 1e-6, 2, 3));
    EXPECT_THAT(shown({.partsOf = "experts.*.w1.weight"}), ElementsAre(1, 1e-6, 1, 3));
}

} // namespace
} // namespace wscope
