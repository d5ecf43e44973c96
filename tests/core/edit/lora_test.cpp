#include "core/edit/edits.h"
#include "tests/core/test_tensors.h"

#include <cmath>

namespace wscope {
namespace {

using namespace test_files;
using namespace test_tensors;

class LoraMerging : public testing::Test {
protected:
    /// Merges an adapter of rank 1 into a float16 model of zeros. `settings` are added to the adapter's config.
    Checkpoint merge(float a, float b, float savedHead, std::string_view settings = {}) const
    {
        const std::vector<std::pair<std::string, float>> tensors{
            {"fc.lora_A.weight", a}, {"fc.lora_B.weight", b}, {"score.weight", savedHead}};
        std::string header;
        std::string data;
        for (const auto& [key, value] : tensors) {
            header += fmt::format(R"(,"base_model.model.{}":{{"dtype":"F32","shape":[1,1],"data_offsets":[{},{}]}})",
                                  key, data.size(), data.size() + 4);
            data += bytesOf(*floatSource({1}, {value}));
        }
        m_sandbox.write("adapter_model.safetensors", safetensorsFile("{" + header.substr(1) + "}", 0) + data);
        m_sandbox.write("adapter_config.json",
                        fmt::format(R"({{"peft_type": "LORA", "r": 1, "lora_alpha": 2{}}})", settings));
        const Checkpoint base = checkpointOf({{"fc.weight", sourceOf(DType::Float16, {1, 1}, {0})},
                                              {"score.weight", sourceOf(DType::Float16, {1, 1}, {0})}});
        return applyEdit(base, edits::mergeLora(m_sandbox.path()));
    }

private:
    Sandbox m_sandbox;
};

TEST_F(LoraMerging, RefusesWhatDoesNotFitAndNamesTheWeight)
{
    EXPECT_THAT(numbersOf(merge(3, 5, 7).tensors[1].values), testing::ElementsAre(7));
    expectError([&] { merge(1, 1e6F, 1); }, ErrorKind::Overflow, "fc.weight");
    expectError([&] { merge(1e30F, 1e30F, 1); }, ErrorKind::Overflow, "fc.weight");
    expectError([&] { merge(1, NAN, 1); }, ErrorKind::Overflow, "fc.weight");
    expectError([&] { merge(1, 1, 1e6F); }, ErrorKind::Overflow, "score.weight");
}

TEST_F(LoraMerging, NeverPassesOverAnAlphaPattern)
{
    EXPECT_THAT(numbersOf(merge(3, 5, 0, R"(, "alpha_pattern": {"f.": 8})").tensors[0].values),
                testing::ElementsAre(120));
    expectError([&] { merge(3, 5, 0, R"(, "alpha_pattern": {"(?!x)fc": 8})"); }, ErrorKind::Invalid, "(?!x)fc");
    expectError([&] { merge(3, 5, 0, R"(, "alpha_pattern": {"fc": "8"})"); }, ErrorKind::Invalid, "no number");
}

TEST_F(LoraMerging, TakesRanksFromTheTensorsWhateverTheRankPattern)
{
    EXPECT_THAT(numbersOf(merge(3, 5, 0, R"(, "rank_pattern": {"(?!x)fc": 1})").tensors[0].values),
                testing::ElementsAre(30));
}

} // namespace

} // namespace wscope
