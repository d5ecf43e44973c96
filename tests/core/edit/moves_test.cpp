#include "core/checkpoint/glob_set.h"
#include "core/edit/edits.h"
#include "core/edit/moves.h"
#include "core/edit/recipe.h"
#include "core/formats/opening/open.h"
#include "core/io/input_errors.h"
#include "tests/core/test_tensors.h"

#include <random>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;

TEST(Moves, TogetherTheyGiveWhatTheyDoOneByOne)
{
    std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed)
    std::size_t batched = 0;
    for (const char* name : {"zero-stage2-fp32/checkpoint", "hf-sharded/model", "hf-trainer-checkpoint"}) {
        const Checkpoint original = openCheckpoint(corpusPath(name));
        for (int round = 0; round < 40; ++round) {
            Recipe recipe;
            for (int step = 0; step < 3; ++step) {
                const std::string& key = original.tensors[random() % original.tensors.size()].key;
                const std::string from = key.substr(0, key.find('.', random() % (2 * key.size())));
                recipe.push_back(edits::rename(from, random() % 4 == 0 ? "new" : from + "x"));
            }
            Checkpoint slow = original;
            const bool fails =
                failureOf([&] {
                    std::ranges::for_each(recipe, [&](const Edit& edit) { slow = applyEdit(slow, edit); });
                }).has_value();
            Checkpoint fast = original;
            if (independentMoves(recipe) == recipe.size() && moveAtOnce(fast, recipe)) {
                ASSERT_FALSE(fails) << recipeToJson(recipe);
                ASSERT_EQ(keysOf(fast), keysOf(slow)) << recipeToJson(recipe);
                ASSERT_TRUE(std::ranges::equal(fast.values, slow.values, {}, &PlainValue::key, &PlainValue::key));
                ASSERT_TRUE(std::ranges::equal(fast.values, slow.values, {}, &PlainValue::value, &PlainValue::value));
                ++batched;
            }
        }
    }
    EXPECT_GT(batched, 5U);
}

TEST(GlobSet, AgreesWithEachGlob)
{
    std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed)
    const auto textOf = [&](std::string_view letters, std::size_t length) {
        std::string text(length, ' ');
        std::ranges::generate(text, [&] { return letters[random() % letters.size()]; });
        return text;
    };
    for (int round = 0; round < 500; ++round) {
        std::vector<std::string> globs(20);
        std::ranges::generate(globs, [&] { return textOf("abc.*?", 3 + random() % 4); });
        const std::string key = textOf("abc.", random() % 7);
        ASSERT_EQ(GlobSet(globs).selects(key),
                  std::ranges::any_of(globs, [&](const std::string& glob) { return globSelects(glob, key); }));
    }
}

} // namespace
} // namespace wscope
