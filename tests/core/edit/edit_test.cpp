#include "core/analysis/audit/audit.h"
#include "core/edit/edits.h"
#include "core/edit/recipe.h"
#include "tests/core/test_tensors.h"

#include <numeric>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using testing::Contains;
using testing::HasSubstr;

Checkpoint corpusCase(std::string_view path)
{
    return openCheckpoint(corpusPath(path));
}

void expectRefusal(const Checkpoint& checkpoint, const Edit& edit, std::string_view words)
{
    expectError([&] { applyEdit(checkpoint, edit); }, ErrorKind::Invalid, words);
}

TEST(Edits, RenamingAParameterTakesItsStateAlong)
{
    const Checkpoint zero =
        applyEdit(corpusCase("zero-stage2-bf16/checkpoint"), edits::rename("model.up", "model.mlp.in"));
    EXPECT_THAT(keysOf(zero), testing::IsSupersetOf({"master.mlp.in.weight", "optimizer.state.mlp.in.bias.exp_avg"}));

    const Checkpoint dcp = applyEdit(corpusCase("fsdp-v2-adamw/checkpoint"), edits::renameByRule(R"(up\.=>wide.)"));
    EXPECT_THAT(keysOf(dcp), Contains("optimizer.state.wide.weight.step"));
    EXPECT_THAT(dcp.findValue("optimizer.param_groups.0.params")->value.items(), Contains(Value("wide.weight")));

    const Checkpoint olmo =
        applyEdit(corpusCase("olmo-flat-optimizer/step3"), edits::rename("model.gate", "model.door"));
    EXPECT_NE(olmo.findValue("optim.param_groups.door.lr"), nullptr);
    EXPECT_THAT(keysOf(applyEdit(dcp, edits::rename("model", "net"))), Contains("optimizer.state.gate.exp_avg"));
}

TEST(Edits, DeletingAParameterTakesItsStateAlongUnlessATiedNameRemains)
{
    const Checkpoint source = corpusCase("zero-stage2-bf16/checkpoint");
    EXPECT_THAT(keysOf(applyEdit(source, edits::remove({"model.up"}))), testing::Not(Contains(HasSubstr("up."))));
    EXPECT_THAT(keysOf(applyEdit(source, edits::remove({"model.embed"}))),
                Contains("optimizer.state.embed.weight.exp_avg"));
}

TEST(Edits, APreviewShowsCollisions)
{
    const Checkpoint checkpoint =
        checkpointOf({{"a.0", floatSource({1})}, {"a.1", floatSource({1})}, {"b.0", floatSource({1})}});
    const Edit edit = edits::renameByRule(R"(\.\d=>)");
    EXPECT_EQ(previewRename(checkpoint, edit).collisions, 2);
    expectRefusal(checkpoint, edit, "would both become 'a'");
}

TEST(Edits, ThatCannotBeMadeSayWhy)
{
    const Checkpoint checkpoint =
        checkpointOf({{"h", sourceOf(DType::Float16, {2}, {1, 900})}, {"i", sourceOf(DType::Int8, {3}, {1, 2, 3})}});
    expectRefusal(checkpoint, edits::setElement("h", {0}, "70000"), "does not fit in float16");
    expectRefusal(checkpoint, edits::setElement("i", {0}, "1.5"), "whole numbers");
    expectRefusal(checkpoint, edits::setElement("h", {2}, "1"), "not inside");
    expectRefusal(checkpoint, edits::cast({"h"}, DType::Float8E4M3), "900 at [1]");
    expectRefusal(checkpoint, edits::reshape("i", {2, -1}), "do not fill");
    expectRefusal(checkpoint, edits::tie("h", "i"), "shape");
    expectRefusal(checkpoint, {"clamp", Value::dict({{"keys", Value::list({"h"})}, {"maximum", 1}})},
                  "no field 'maximum'");
    expectError([&] { applyEdit(checkpoint, edits::scale({"h"}, 100)); }, ErrorKind::Overflow, "does not fit");
    const Checkpoint blocks = corpusCase("gguf-blocks-k/model.gguf");
    expectRefusal(blocks, edits::setElement(blocks.tensors[0].key, {0, 0}, "1"), "quantized");
}

TEST(Edits, CannotPileUpWithoutEnd)
{
    const Checkpoint checkpoint = checkpointOf({{"w", floatSource({1}, {3})}});
    EXPECT_THAT(numbersOf(applyRecipe(checkpoint, Recipe(499, edits::scale({"w"}, -1))).tensors[0].values),
                testing::ElementsAre(-3));
    expectError([&] { applyRecipe(checkpoint, Recipe(100'000, edits::scale({"w"}, -1))); }, ErrorKind::Invalid,
                "through 500 edits");
    expectError([&] { applyRecipe(checkpoint, Recipe(64, edits::renameByRule(R"(.+=>\0\0)"))); }, ErrorKind::Invalid,
                "a key would grow");
}

TEST(Edits, ThatSliceAndTransposeCostOneReadHoweverManyTheyAre)
{
    std::string content(400, '\0');
    std::iota(content.begin(), content.end(), 0);
    const auto bytes = std::make_shared<CountingBytes>(bytesInMemory("", content));
    Recipe recipe(41, edits::transpose("w", 0, 1));
    recipe.insert(recipe.begin() + 3, edits::slice("w", 0, 2, 19));
    const Checkpoint edited = applyRecipe(checkpointOf({{"w", denseSource(DType::UInt8, {20, 20}, bytes)}}), recipe);
    std::array<std::byte, 2> read{};
    edited.tensors[0].stored->read({21, 2}, read);
    EXPECT_THAT(read, testing::ElementsAre(std::byte{23}, std::byte{43}));
    EXPECT_EQ(bytes->reads, 1);
}

TEST(Repairs, CastWidenedWeightsBackWithNoLoss)
{
    for (const auto& [narrow, step] : {std::pair(DType::BFloat16, 1.0F), {DType::Float16, 9.0F}}) {
        std::vector<float> values(128);
        std::ranges::generate(values, [next = 0.0F, by = step]() mutable { return next += by; });
        const Checkpoint wide = checkpointOf({{"fc.weight", floatSource({128}, values)}});
        StatsCache cache;
        const Audit audit = auditCheckpoint(wide, cache);
        ASSERT_EQ(audit.findings.size(), 1);
        const Checkpoint repaired = applyEdit(wide, repairFor(audit.findings[0], wide).value());
        EXPECT_EQ(repaired.tensors[0].dtype(), narrow);
        EXPECT_EQ(numbersOf(repaired.tensors[0].values), numbersOf(wide.tensors[0].values));
    }
}

TEST(Edits, ReadNothingOfALargeTensor)
{
    const auto bytes = std::make_shared<CountingBytes>(bytesInMemory("", ""));
    Checkpoint checkpoint = checkpointOf({{"w", denseSource(DType::Float32, {1 << 20, 1 << 20}, bytes)}});
    const Recipe recipe{edits::scale({"w"}, 2), edits::transpose("w", 0, 1), edits::cast({"w"}, DType::Float16),
                        edits::setElement("w", {5, 5}, "1")};
    EXPECT_EQ(applyRecipe(checkpoint, recipe).tensors[0].dtype(), DType::Float16);
    EXPECT_EQ(bytes->reads, 0);
}

TEST(Edits, LeaveOtherElementsBitForBit)
{
    const std::string payload("\x01\x7C\x00\x7C\x00\x80", 6); // a signalling NaN, infinity and -0
    const Checkpoint checkpoint = checkpointOf({{"w", denseSource(DType::Float16, {3}, bytesInMemory("", payload))}});
    EXPECT_EQ(
        bytesOf(
            *applyEdit(checkpoint, edits::replaceNotFinite({"w"}, std::nullopt, 1, std::nullopt)).tensors[0].stored),
        std::string("\x01\x7C\x00\x3C\x00\x80", 6));
}

// The fixture is as the first release saved it. Never change it: users' recipes must go on loading.
TEST(Recipes, OfVersion1LoadAndReplay)
{
    const Recipe recipe = loadRecipe("tests/fixtures/recipes/version-1.json");
    EXPECT_EQ(recipeToJson(parseRecipe(recipeToJson(recipe), "")), recipeToJson(recipe));
    const Checkpoint result = applyRecipe(corpusCase("hf-single/model"), recipe);
    EXPECT_THAT(keysOf(result), testing::UnorderedElementsAre("net.norm", "net.copy", "net.array"));
    EXPECT_THAT(numbersOf(result.findTensor("net.copy")->values), testing::ElementsAre(-4, 0.5, 0.5, 5, 2, 2));
    EXPECT_EQ(result.findTensor("net.norm")->dtype(), DType::Float16);
    EXPECT_EQ(result.findValue("__metadata__.note")->value.text(), "größe");
}

TEST(Recipes, NameTheStepThatNoLongerApplies)
{
    const Recipe recipe{edits::addPrefix("m."), edits::transpose("w", 0, 1)};
    expectError([&] { applyRecipe(checkpointOf({{"w", floatSource({2, 2})}}), recipe); }, ErrorKind::Invalid,
                "step 2 of the recipe (Transpose axes 0 and 1 of w): there is no tensor 'w'");
    expectError([] { parseRecipe(R"({"format": "weightscope-recipe", "version": 2, "steps": []})", "r.json"); },
                ErrorKind::Unsupported, "newer");
}

} // namespace
} // namespace wscope
