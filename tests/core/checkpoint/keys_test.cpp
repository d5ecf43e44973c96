#include "core/checkpoint/key.h"
#include "core/conventions/wrappers.h"

#include <gmock/gmock.h>

namespace wscope {
namespace {

std::vector<std::string> partsAfterRename(std::initializer_list<std::string_view> path, std::string_view newKey)
{
    std::string key;
    Nesting nesting;
    for (const std::string_view part : path) {
        appendStep(key, nesting, StepKind::TextKey, part);
    }
    std::vector<std::string> parts;
    for (const KeyPart& part : partsOf(newKey, renamedNesting(key, nesting, newKey))) {
        parts.emplace_back(part.text);
    }
    return parts;
}

TEST(Keys, GlobsTakeWholeParts)
{
    EXPECT_TRUE(globSelects("layer.1", "layer.1.w"));
    EXPECT_FALSE(globSelects("layer.1", "layer.10.w"));
    EXPECT_TRUE(globSelects("*.attn", "h.3.attn.q.weight"));
    EXPECT_TRUE(globSelects("h.?.é?", "h.3.éü"));
    EXPECT_FALSE(globSelects("*.bias", "h.bias_k"));
}

TEST(Keys, RenamingKeepsTheContainersAroundTheChange)
{
    using testing::ElementsAre;
    EXPECT_THAT(partsAfterRename({"model", "_orig_mod.fc.weight"}, "model.fc.weight"),
                ElementsAre("model", "fc.weight"));
    EXPECT_THAT(partsAfterRename({"model", "fc.weight"}, "fc.weight"), ElementsAre("fc.weight"));
    EXPECT_THAT(partsAfterRename({"model", "fc.weight"}, "net.fc.weight"), ElementsAre("net", "fc.weight"));
    EXPECT_THAT(partsAfterRename({"model", "fc.weight"}, "model.head.fc.weight"),
                ElementsAre("model", "head.fc.weight"));
    EXPECT_THAT(partsAfterRename({"optim", "state", "a.w", "exp_avg"}, "optim.state.b.w.exp_avg"),
                ElementsAre("optim", "state", "b.w", "exp_avg"));
}

TEST(Keys, OnlyAWrapperNamedModuleIsStripped)
{
    EXPECT_EQ(withoutWrappers("module._orig_mod.h.0._checkpoint_wrapped_module.w"), "h.0.w");
    EXPECT_EQ(withoutWrappers("state_dict.module.fc.w"), "state_dict.fc.w");
    EXPECT_EQ(withoutWrappers("encoder.module.w"), "encoder.module.w");
}

} // namespace
} // namespace wscope
