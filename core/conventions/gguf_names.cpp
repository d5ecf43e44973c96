#include "core/conventions/gguf_names.h"

#include "core/conventions/roles.h"

#include <fmt/format.h>
#include <map>

namespace wscope {

std::optional<std::string> huggingFaceNameOf(std::string_view ggufKey, bool sandwichNorms)
{
    static const std::map<std::string_view, std::string_view> outer{
        {"token_embd", "model.embed_tokens"}, {"output_norm", "model.norm"}, {"output", "lm_head"}};
    static const std::map<std::string_view, std::string_view> inLayer{
        {"attn_norm", "input_layernorm"},
        {"attn_q", "self_attn.q_proj"},
        {"attn_k", "self_attn.k_proj"},
        {"attn_v", "self_attn.v_proj"},
        {"attn_qkv", "self_attn.qkv_proj"},
        {"attn_output", "self_attn.o_proj"},
        {"attn_q_norm", "self_attn.q_norm"},
        {"attn_k_norm", "self_attn.k_norm"},
        {"ffn_norm", "post_attention_layernorm"},
        {"ffn_gate", "mlp.gate_proj"},
        {"ffn_gate_inp", "mlp.gate"},
        {"ffn_up", "mlp.up_proj"},
        {"ffn_down", "mlp.down_proj"},
        {"post_attention_norm", "post_attention_layernorm"},
        {"post_ffw_norm", "post_feedforward_layernorm"},
    };
    const std::optional<LayerKey> layer = layerKeyOf(ggufKey);
    const std::string_view rest = layer ? layer->rest : ggufKey;
    const std::size_t dot = rest.find('.');
    const auto& names = layer ? inLayer : outer;
    const auto found = names.find(rest.substr(0, dot));
    if (found == names.end() || dot == std::string_view::npos || (layer && layer->stack != "blk")) {
        return std::nullopt;
    }
    const std::string_view name =
        sandwichNorms && found->first == "ffn_norm" ? "pre_feedforward_layernorm" : found->second;
    return layer ? fmt::format("model.layers.{}.{}{}", layer->layer, name, rest.substr(dot))
                 : fmt::format("{}{}", name, rest.substr(dot));
}

std::string otherHuggingFaceNameOf(std::string name)
{
    using Names = std::pair<std::string_view, std::string_view>;
    for (const auto& [usual, other] :
         {Names{".mlp.up_proj.", ".mlp.gate_up_proj."}, Names{".mlp.gate.", ".block_sparse_moe.gate."}}) {
        if (const std::size_t at = name.find(usual); at != std::string::npos) {
            return name.replace(at, usual.size(), other);
        }
    }
    return name;
}

} // namespace wscope
