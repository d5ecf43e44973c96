#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/training/owner_matching.h"

#include <algorithm>
#include <array>

namespace wscope {
namespace {

/// The order in which transformers declares the modules of some architectures. It cannot be guessed from names:
/// Llama has q, k, v where BART has k, v, q.
struct Architecture {
    std::string_view modelTypes;
    std::string_view parts;
};

constexpr auto architectures = std::to_array<Architecture>({
    {"llama mistral qwen2 qwen3 gemma gemma2 gemma3_text olmo2 smollm3 granite",
     "model embed_tokens layers norm lm_head score self_attn mlp input_layernorm post_attention_layernorm "
     "pre_feedforward_layernorm post_feedforward_layernorm q_proj k_proj v_proj o_proj q_norm k_norm gate_proj "
     "up_proj down_proj weight bias"},
    {"gpt2", "transformer lm_head score wte wpe h ln_f ln_1 attn ln_2 mlp c_attn c_fc c_proj weight bias"},
    {"bert", "bert classifier embeddings encoder pooler word_embeddings position_embeddings token_type_embeddings "
             "layer attention self intermediate output query key value dense LayerNorm weight bias"},
});

/// safetensors sorts its keys, and so do some tools that write other formats.
bool hasLostOrder(const Checkpoint& checkpoint, const std::vector<std::size_t>& weights)
{
    const auto keyOf = [&](std::size_t i) -> const std::string& { return checkpoint.tensors[i].key; };
    const auto biasFirst = [&](std::size_t a, std::size_t b) {
        return keyOf(a).ends_with(".bias") && keyOf(b) == keyOf(a).substr(0, keyOf(a).size() - 4) + "weight";
    };
    return checkpoint.abilities.sortsKeys || std::ranges::adjacent_find(weights, biasFirst) != weights.end();
}

} // namespace

bool restoreModuleOrder(const Checkpoint& checkpoint, std::vector<std::size_t>& weights)
{
    if (!hasLostOrder(checkpoint, weights)) {
        return true;
    }
    const PlainValue* type = checkpoint.findValue("config.model_type");
    const auto* known = std::ranges::find_if(architectures, [&](const Architecture& one) {
        return type != nullptr && std::ranges::count(split(one.modelTypes, ' '), type->value.text()) > 0;
    });
    if (known == architectures.end()) {
        return false;
    }
    const std::vector<std::string_view> order = split(known->parts, ' ');
    std::vector<std::pair<std::vector<std::int64_t>, std::size_t>> ranked;
    for (const std::size_t weight : weights) {
        std::vector<std::int64_t>& ranks = ranked.emplace_back(std::vector<std::int64_t>(), weight).first;
        for (const std::string_view part : split(checkpoint.tensors[weight].key, '.')) {
            const auto found = std::ranges::find(order, part);
            if (found == order.end() && !isDigits(part)) {
                return false;
            }
            ranks.push_back(parseInteger(part).value_or(found - order.begin()));
        }
    }
    std::ranges::sort(ranked);
    std::ranges::transform(ranked, weights.begin(), [](const auto& entry) { return entry.second; });
    return true;
}

} // namespace wscope
