#include "core/analysis/audit/audit.h"
#include "core/edit/edits.h"
#include "core/edit/surgery/layers.h"
#include "core/edit/surgery/renumbering.h"
#include "core/edit/surgery/slices.h"
#include "core/export/plan/patterns.h"
#include "core/formats/side_files/side_files.h"
#include "core/merge/merge.h"
#include "tests/core/test_tensors.h"

#include <fmt/format.h>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;
using testing::ElementsAre;

/// Each layer holds its own number.
Checkpoint modelOf(const Value& config)
{
    Checkpoint model;
    for (int layer = 0; layer < 4; ++layer) {
        model.tensors.push_back(
            makeTensor(fmt::format("model.layers.{}.fc.weight", layer), floatSource({1}, {static_cast<float>(layer)})));
    }
    model.values = sideValuesOf("config", config.with("model_type", "toy").with("num_hidden_layers", 4));
    return model;
}

TEST(Ranges, ReadBackAsTheyAreShown)
{
    const Shape numbers = operations::parseRanges("[0 - 2, 5,5  9–7]");
    EXPECT_THAT(numbers, ElementsAre(0, 1, 2, 5, 5, 9, 8, 7));
    EXPECT_EQ(operations::formatRanges(numbers), "0-2, 5, 5, 9, 8, 7");
    for (const char* text : {"1-", "-1", "1-2-3", "a", "0-99999999999"}) {
        expectError([&] { operations::parseRanges(text); }, ErrorKind::Invalid, "cannot read");
    }
}

TEST(KeepLayers, FollowsOnlyTheSettingsThatAreByLayer)
{
    const Value four = Value::list({7, 8, 9, 6});
    const Checkpoint before = modelOf(Value::dict({{"eos_token_id", four},
                                                   {"intermediate_size", four},
                                                   {"first_k_dense_replace", 2},
                                                   {"no_rope_layers", Value::list({1, 1, 1, 0})}}));
    const Checkpoint after = applyEdit(before, edits::keepLayers({1, 3, 3}));
    EXPECT_EQ(after.findValue("config.eos_token_id")->value, four);
    EXPECT_EQ(after.findValue("config.intermediate_size")->value, Value::list({8, 6, 6}));
    EXPECT_EQ(after.findValue("config.no_rope_layers")->value, Value::list({1, 0, 0}));
    EXPECT_EQ(after.findValue("config.first_k_dense_replace")->value, Value(1));
    EXPECT_THAT(numbersOf(after.findTensor("model.layers.2.fc.weight")->values), ElementsAre(3));
    EXPECT_NE(after.tensors[1].stored, after.tensors[2].stored);
    expectError([&] { applyEdit(before, edits::keepLayers({3, 0})); }, ErrorKind::Invalid, "first_k_dense_replace");
    expectError([&] { applyEdit(before, edits::keepLayers({4})); }, ErrorKind::Invalid, "no layer 4");
    EXPECT_THAT(formerLayersOf({edits::keepLayers({1, 3, 3}), edits::keepLayers({2, 0})}), ElementsAre(3, 1));
}

TEST(KeepLayers, RepairsTheGapThatADeletionLeaves)
{
    const Checkpoint gapped = applyEdit(modelOf(Value::dict({})), edits::remove({"model.layers.1"}));
    const std::optional<Edit> repair = firstRepairOf(auditStructure(gapped).findings, gapped);
    ASSERT_EQ(repair, edits::keepLayers({0, 2, 3}, "model.layers"));
    EXPECT_EQ(auditStructure(applyEdit(gapped, repair.value_or(Edit()))).count(Severity::Error), 0);
}

TEST(Slices, ReadAlikeInEveryRange)
{
    const SourcePtr matrix = floatSource({2, 3}, {1, 2, 3, 5, 6, 9});
    const std::vector<std::pair<SourcePtr, std::vector<float>>> cases{
        {operations::gatheredSource(matrix, 1, {2, 0}), {3, 1, 9, 5}},
        {operations::meanPaddedSource(matrix, 0, 4), {1, 2, 3, 5, 6, 9, 3, 4, 6, 3, 4, 6}}};
    for (const auto& [source, want] : cases) {
        for (std::size_t first = 0; first < want.size(); ++first) {
            for (std::size_t count = 1; first + count <= want.size(); ++count) {
                std::vector<float> got(count);
                source->read({first, count}, std::as_writable_bytes(std::span(got)));
                EXPECT_TRUE(std::ranges::equal(got, std::span(want).subspan(first, count))) << first << " " << count;
            }
        }
    }
}

TEST(Merges, TrimVoteAndAverageAsTiesDoes)
{
    const std::map<std::string, std::vector<float>> models{
        {"base", {1, 1, 1, 1}}, {"a", {5, 3, 3, 1}}, {"b", {3, -5, 1, 2}}};
    const auto open = [&](const std::string& name) { return checkpointOf({{"w", floatSource({4}, models.at(name))}}); };
    const auto merged = [&](const MergeOptions& options) {
        return numbersOf(mergeCheckpoints(options, {}, open).tensors.front().values);
    };
    MergeOptions options{.models = {"a", "b"}, .method = MergeMethod::Ties, .base = "base", .density = 0.5};
    EXPECT_THAT(merged(options), ElementsAre(4, -5, 1, 1));
    options.normalizes = false;
    EXPECT_THAT(merged(options), ElementsAre(7, -5, 1, 1));
    EXPECT_THAT(merged({.models = {"a", "b"}, .weights = {3, 1}}), ElementsAre(4.5, 1, 2.5, 1.25));
    EXPECT_THAT(merged({.models = {"a", "a"}, .method = MergeMethod::Slerp}), ElementsAre(5, 3, 3, 1));
}

TEST(ExportPatterns, BecomeGlobsThatSelectWhatTheFilterDoes)
{
    const Checkpoint model = checkpointOf({{"h.0.LayerNorm.weight", floatSource({2})},
                                           {"h.0.fc.weight", floatSource({2, 3})},
                                           {"h.1.fc.weight", floatSource({2, 3})},
                                           {"h.1.fc.bias", floatSource({2})}});
    const std::vector<PatternMatch> matches = matchPatterns(model, "norm, fc -bias, shape:2,3, fc, nothing");
    ASSERT_EQ(matches.size(), 5);
    EXPECT_THAT(matches[0].keys, ElementsAre("h.0.LayerNorm.weight"));
    EXPECT_THAT(matches[1].globs, ElementsAre("h.*.fc.weight"));
    EXPECT_EQ(matches[2].keys, matches[1].keys);
    EXPECT_THAT(matches[3].globs, ElementsAre("*fc*"));
    EXPECT_TRUE(matches[4].keys.empty());
    EXPECT_THAT(normGlobsOf(model), ElementsAre("*.LayerNorm"));
    expectError([&] { matchPatterns(model, "has:nan"); }, ErrorKind::Invalid, "by values");
}

} // namespace
} // namespace wscope
