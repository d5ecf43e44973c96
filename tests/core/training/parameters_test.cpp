#include "core/base/json.h"
#include "core/training/owner_matching.h"
#include "tests/core/formats/test_files.h"

#include <fmt/format.h>

namespace wscope::test_files {
namespace {

using Links = std::map<std::string, std::string>;

/// From each linked first moment to its weight.
Links linksOf(const Checkpoint& checkpoint)
{
    Links links;
    for (const Parameter& parameter : linkParameters(checkpoint).parameters) {
        links[checkpoint.tensors[*parameter.findState("exp_avg")].key] =
            parameter.weight ? checkpoint.tensors[*parameter.weight].key : "";
    }
    return links;
}

/// A model, and an optimizer with these groups of shapes.
Checkpoint positional(const std::vector<std::pair<std::string, Shape>>& weights,
                      const std::vector<std::vector<Shape>>& groups)
{
    Checkpoint checkpoint;
    for (const auto& [name, shape] : weights) {
        checkpoint.tensors.push_back(nestedTensor({"model", name}, shape));
    }
    int position = 0;
    for (const std::vector<Shape>& group : groups) {
        Value::Items members;
        for (const Shape& shape : group) {
            checkpoint.tensors.push_back(nestedTensor({"o", "state", std::to_string(position), "exp_avg"}, shape));
            members.emplace_back(position++);
        }
        checkpoint.values.push_back(
            {.key = fmt::format("o.param_groups.{}.params", checkpoint.values.size()), .value = Value::list(members)});
    }
    return checkpoint;
}

TEST(Parameters, AreLinkedByNameInEveryShardedFormat)
{
    for (const char* name : {"fsdp-v2-adamw", "fsdp-v1-sharded", "fsdp-accelerate", "olmo-flat-optimizer",
                             "zero-stage2-bf16", "zero-stage3-sub-groups", "zero-universal"}) {
        SCOPED_TRACE(name);
        const Checkpoint checkpoint = openCheckpoint(corpusPath(name));
        const ParameterLinks links = linkParameters(checkpoint, true);
        const auto up = std::ranges::find(links.parameters, "up.weight", &Parameter::name);
        ASSERT_NE(up, links.parameters.end());
        EXPECT_EQ(links.unlinkedStates, 0U);
        EXPECT_FALSE(up->inferred);
        EXPECT_EQ(up->master.has_value(), checkpoint.format == "deepspeed");
        EXPECT_THAT(checkpoint.tensors[up->weight ? *up->weight : *up->master].key,
                    testing::AnyOf("model.up.weight", "master.up.weight"));
        EXPECT_EQ(links.parts[*up->findState("exp_avg_sq")], Part::Moment);
        EXPECT_EQ(up->step, 3);
        EXPECT_GT(up->learningRate, 0);
        EXPECT_GT(up->beta2, up->beta1);
    }
}

TEST(Parameters, TiedNamesLeadToOneParameter)
{
    const Checkpoint checkpoint = openCheckpoint(corpusPath("zero-stage2-fp32"));
    const ParameterLinks links = linkParameters(checkpoint);
    const TensorIndex index(checkpoint);
    const std::optional<std::uint32_t> owner = links.parameterOf[*index.find("optimizer.state.embed.weight.exp_avg")];
    ASSERT_TRUE(owner);
    for (const char* key : {"model.embed.weight", "model.head.weight", "master.head.weight"}) {
        EXPECT_EQ(links.parameterOf[*index.find(key)], owner) << key;
    }
}

TEST(Parameters, PositionsFollowTheModuleAndSkipItsBuffers)
{
    const Checkpoint checkpoint = openCheckpoint(corpusPath("pt-training-checkpoint"));
    const Links links = linksOf(checkpoint);
    EXPECT_EQ(links.size(), 6U);
    EXPECT_EQ(links.at("optimizer.state.3.exp_avg"), "model.trunk.1.bias");
    EXPECT_EQ(links.at("optimizer.state.4.exp_avg"), "model.head.weight");
    EXPECT_TRUE(linkParameters(checkpoint).parameters.front().inferred);
    EXPECT_EQ(linkParameters(checkpoint).parts[*TensorIndex(checkpoint).find("rng")], Part::Other);
}

TEST(Parameters, ATrainersOrderIsRestoredOnlyForAKnownArchitecture)
{
    Checkpoint checkpoint = openCheckpoint(corpusPath("hf-trainer-checkpoint"));
    const Links links = linksOf(checkpoint);
    EXPECT_EQ(links.size(), 21U);
    EXPECT_EQ(links.at("optimizer.state.1.exp_avg"), "model.layers.0.self_attn.q_proj.weight");
    EXPECT_EQ(links.at("optimizer.state.15.exp_avg"), "lm_head.weight");
    std::ranges::find(checkpoint.values, "config.model_type", &PlainValue::key)->value = "novel";
    const Links cautious = linksOf(checkpoint);
    EXPECT_FALSE(cautious.contains("optimizer.state.1.exp_avg"));
    EXPECT_THAT(cautious, testing::IsSubsetOf(links));
}

TEST(Parameters, KnownArchitecturesHaveTheOrderThatTransformersGivesThem)
{
    const Value orders = parseJson(contentOf("tests/fixtures/module_orders.json"), "orders");
    for (const auto& [type, names] : orders.fields()) {
        Checkpoint checkpoint{.abilities = {.sortsKeys = true},
                              .values = {{.key = "config.model_type", .value = type}}};
        std::vector<std::size_t> weights;
        for (const Value& name : names.items()) {
            weights.insert(weights.begin(), checkpoint.tensors.size());
            checkpoint.tensors.push_back(makeTensor(name.text(), floatSource({1})));
        }
        EXPECT_TRUE(restoreModuleOrder(checkpoint, weights)) << type;
        EXPECT_TRUE(std::ranges::is_sorted(weights)) << type;
    }
}

TEST(Parameters, AmbiguousPositionsStayUnlinked)
{
    // Either of the two square weights may be the frozen one.
    const Checkpoint frozen = positional({{"a", {2, 2}}, {"b", {2, 2}}, {"c", {3, 2}}}, {{{2, 2}, {3, 2}}});
    EXPECT_EQ(linksOf(frozen), (Links{{"o.state.1.exp_avg", "model.c"}}));
    EXPECT_EQ(linkParameters(frozen).unlinkedStates, 1U);
    // The groups could hold them either way round.
    EXPECT_EQ(linksOf(positional({{"a", {2}}, {"b", {2}}}, {{{2}}, {{2}}})), Links());
    // What one group must take settles the other.
    const Checkpoint settled = positional({{"a", {2}}, {"b", {5}}, {"c", {2}}}, {{{5}, {2}}, {{2}}});
    EXPECT_EQ(linksOf(settled).at("o.state.2.exp_avg"), "model.a");
}

TEST(Parameters, MegatronPutsTheStatesNameFirst)
{
    Checkpoint checkpoint;
    for (const char* key : {"decoder.fc.weight", "optimizer.state.exp_avg.decoder.fc.weight",
                            "optimizer.state.fp32_param.decoder.fc.weight"}) {
        checkpoint.tensors.push_back(makeTensor(key, floatSource({2})));
    }
    EXPECT_THAT(linkParameters(checkpoint).parts, testing::ElementsAre(Part::Weight, Part::Moment, Part::Master));
    EXPECT_EQ(linksOf(checkpoint).begin()->second, "decoder.fc.weight");
}

} // namespace
} // namespace wscope::test_files
