#include "core/layouts/model_names.h"

#include "core/base/text.h"
#include "core/checkpoint/rename_rule.h"

#include <array>
#include <vector>

namespace wscope::layouts {
namespace {

struct Renaming {
    std::string_view hint; // a key without it is passed over, which spares the regular expression
    std::string_view rule;
};

constexpr auto renamings = std::to_array<Renaming>({
    // Gemma 3, LLaVA and Qwen2-VL
    {"language_model.", R"(^(?:language_model\.model|model\.language_model)\.=>model.)"},
    {"language_model.", R"(^language_model\.lm_head\.=>lm_head.)"},
    {"vis", R"(^model\.(vision_tower|visual)\.=>\1.)"},
    {"multi_modal_projector.", R"(^model\.multi_modal_projector\.=>multi_modal_projector.)"},
    {"vision_model.", R"(^vision_tower\.vision_model\.=>vision_tower.)"},
    // ViT
    {"encoder.layer.", R"((^|\.)encoder\.layer\.(\d+)\.=>\1layers.\2.)"},
    {".attention.attention.", R"(\.attention\.attention\.(q|k|v)(?:uery|ey|alue)\.=>.attention.\1_proj.)"},
    {".output.dense.", R"(\.attention\.output\.dense\.=>.attention.o_proj.)"},
    {".intermediate.dense.", R"((\d)\.intermediate\.dense\.=>\1.mlp.fc1.)"},
    {".output.dense.", R"((\d)\.output\.dense\.=>\1.mlp.fc2.)"},
    // GPT-NeoX
    {"embed_out.", R"(^embed_out\.=>lm_head.)"},
    // BERT's first files
    {"LayerNorm.gamma", R"(LayerNorm\.gamma$=>LayerNorm.weight)"},
    {"LayerNorm.beta", R"(LayerNorm\.beta$=>LayerNorm.bias)"},
    // Mixtral
    {".block_sparse_moe.", R"(\.block_sparse_moe\.=>.mlp.)"},
    {".w1.", R"((\.experts\.\d+)\.w1\.=>\1.gate_proj.)"},
    {".w3.", R"((\.experts\.\d+)\.w3\.=>\1.up_proj.)"},
    {".w2.", R"((\.experts\.\d+)\.w2\.=>\1.down_proj.)"},
});

} // namespace

std::string commonNameOf(const std::string& key)
{
    static const std::vector<RenameRule> rules = [] {
        std::vector<RenameRule> compiled;
        compiled.reserve(renamings.size());
        for (const Renaming& renaming : renamings) {
            compiled.emplace_back(std::string(renaming.rule));
        }
        return compiled;
    }();
    std::string name = key;
    for (std::size_t i = 0; i < renamings.size(); ++i) {
        if (contains(name, renamings[i].hint)) {
            name = rules[i].apply(std::move(name));
        }
    }
    return name;
}

} // namespace wscope::layouts
