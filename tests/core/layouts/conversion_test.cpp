#include "core/analysis/compare/rule_inference.h"
#include "core/base/digest.h"
#include "core/base/json.h"
#include "core/export/plan/plan.h"
#include "core/formats/opening/open.h"
#include "tests/core/test_tensors.h"

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;

const std::string cases = "tests/fixtures/layouts/";

TEST(Layouts, EveryFrameworkGivesTheReferenceBytes)
{
    std::size_t count = 0;
    for (const auto& entry : std::filesystem::directory_iterator(cases)) {
        const std::string folder = entry.path().string() + "/";
        if (!std::filesystem::exists(folder + "expected.json")) {
            continue;
        }
        SCOPED_TRACE(folder);
        const Value facts = parseJson(contentOf(folder + "expected.json"), folder);
        const ExportPlan plan = planExport(
            shared(openCheckpoint(folder + std::string(facts["open"].text()))),
            {.transformersLayout = true, .target = Target::SafetensorsFolder, .sideFilesFrom = folder + "reference"});
        ASSERT_EQ(plan.tensors.size(), facts["tensors"].fields().size());
        for (const PlannedTensor& tensor : plan.tensors) {
            Sha256 digest;
            const std::string bytes = bytesOf(*tensor.written);
            digest.add(std::as_bytes(std::span(bytes)));
            EXPECT_EQ(digest.finish(), facts["tensors"][tensor.key]["sha256"].text()) << tensor.key;
        }
        ++count;
    }
    EXPECT_EQ(count, 14U);
}

TEST(Layouts, NamesAMissingRank)
{
    const Sandbox sandbox;
    std::filesystem::copy(cases + "meta-llama3/checkpoint", sandbox.path(), std::filesystem::copy_options::recursive);
    std::filesystem::remove(sandbox.path("consolidated.00.pth"));
    expectError([&] { openCheckpoint(sandbox.path()); }, ErrorKind::Missing, "consolidated.00.pth");
}

TEST(RuleInference, OverrulesTwoLayersThatChangedPlaces)
{
    std::vector<NamePair> pairs;
    for (const auto& [left, right] : {std::pair(0, 0), {1, 1}, {2, 3}, {3, 2}, {4, 4}, {5, 5}}) {
        pairs.push_back({fmt::format("h.{}.w", left), fmt::format("block{}/kernel", right)});
    }
    const std::vector<RenameRule> rules = inferRules(pairs);
    ASSERT_EQ(rules.size(), 1U);
    EXPECT_EQ(applyRules(rules, "h.2.w"), "block2/kernel");
    EXPECT_EQ(applyRules(rules, "xh.2.w"), "xh.2.w");
}

} // namespace
} // namespace wscope
