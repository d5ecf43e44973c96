#include "core/layouts/framework.h"

namespace wscope::layouts {
namespace {

using enum Join;
using enum Step;

// transformers' own names, in a file and in memory, and the fused ones that NeuronX Distributed adds to them.
constexpr auto mappings = std::to_array<Mapping>({
    {"embed_tokens.weight", {Slot::Embedding}, Rows},
    {"model.norm.weight", {Slot::FinalNorm}},
    {"lm_head.weight", {Slot::Head}, Rows},
    {"rotary_emb.inv_freq", {}, Same, LeaveOut},

    {"layers.{L}.input_layernorm.weight", {Slot::AttentionNorm}},
    {"layers.{L}.post_attention_layernorm.weight", {Slot::MlpNorm}},
    {"layers.{L}.post_feedforward_layernorm.weight", {Slot::MlpNorm}},
    {"layers.{L}.self_attn.q_proj.weight", {Slot::Query}, Rows},
    {"layers.{L}.self_attn.k_proj.weight", {Slot::Key}, Rows},
    {"layers.{L}.self_attn.v_proj.weight", {Slot::Value}, Rows},
    {"layers.{L}.self_attn.qkv_proj.weight_q", {Slot::Query}, Rows},
    {"layers.{L}.self_attn.qkv_proj.weight_k", {Slot::Key}, Rows},
    {"layers.{L}.self_attn.qkv_proj.weight_v", {Slot::Value}, Rows},
    {"layers.{L}.self_attn.qkv_proj.weight_qkv", {Slot::Query, Slot::Key, Slot::Value}, QueryKeyValue, SplitThirds},
    {"layers.{L}.self_attn.o_proj.weight", {Slot::Output}, Columns},
    {"layers.{L}.self_attn.q_norm.weight", {Slot::QueryNorm}},
    {"layers.{L}.self_attn.k_norm.weight", {Slot::KeyNorm}},
    {"layers.{L}.self_attn.rotary_emb.inv_freq", {}, Same, LeaveOut},
    {"layers.{L}.mlp.gate_proj.weight", {Slot::Gate}, Rows},
    {"layers.{L}.mlp.up_proj.weight", {Slot::Up}, Rows},
    {"layers.{L}.mlp.gate_up_proj.weight", {Slot::Gate, Slot::Up}, GateThenUp, SplitHalves},
    {"layers.{L}.mlp.down_proj.weight", {Slot::Down}, Columns},

    {"layers.{L}.mlp.gate.weight", {Slot::Router}},
    {"layers.{L}.mlp.experts.gate_up_proj", {Slot::ExpertGate, Slot::ExpertUp}, Same, SplitHalves},
    {"layers.{L}.mlp.experts.down_proj", {Slot::ExpertDown}},
    {"layers.{L}.mlp.experts.{E}.gate_proj.weight", {Slot::ExpertGate}, Rows},
    {"layers.{L}.mlp.experts.{E}.up_proj.weight", {Slot::ExpertUp}, Rows},
    {"layers.{L}.mlp.experts.{E}.down_proj.weight", {Slot::ExpertDown}, Columns},
    {"layers.{L}.block_sparse_moe.gate.weight", {Slot::Router}},
    {"layers.{L}.block_sparse_moe.experts.{E}.w1.weight", {Slot::ExpertGate}, Rows},
    {"layers.{L}.block_sparse_moe.experts.{E}.w3.weight", {Slot::ExpertUp}, Rows},
    {"layers.{L}.block_sparse_moe.experts.{E}.w2.weight", {Slot::ExpertDown}, Columns},
});

} // namespace

const Framework transformers{
    .name = "transformers", .mappings = mappings, .mayCopyKeyHeads = true, .hasTransformersNames = true};

} // namespace wscope::layouts
