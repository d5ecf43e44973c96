#include "core/layouts/framework.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::layouts {
namespace {

using enum Join;
using enum Step;

// Transformer Engine keeps a norm's weight in the linear layer that follows it. DCP stacks the layers by default.
constexpr auto mappings = std::to_array<Mapping>({
    {"embedding.word_embeddings.weight", {Slot::Embedding}, Rows, TrimPadding},
    {"decoder.final_layernorm.weight", {Slot::FinalNorm}},
    {"output_layer.weight", {Slot::Head}, Rows, TrimPadding},

    {"decoder.layers.{L}.input_layernorm.weight", {Slot::AttentionNorm}},
    {"decoder.layers.{L}.self_attention.linear_qkv.layer_norm_weight", {Slot::AttentionNorm}},
    {"decoder.layers.{L}.self_attention.linear_qkv.weight", {Slot::Query, Slot::Key, Slot::Value}, Rows, SplitGroups},
    {"decoder.layers.{L}.self_attention.linear_proj.weight", {Slot::Output}, Columns},
    {"decoder.layers.{L}.self_attention.q_layernorm.weight", {Slot::QueryNorm}},
    {"decoder.layers.{L}.self_attention.k_layernorm.weight", {Slot::KeyNorm}},
    {"decoder.layers.{L}.pre_mlp_layernorm.weight", {Slot::MlpNorm}},
    {"decoder.layers.{L}.mlp.linear_fc1.layer_norm_weight", {Slot::MlpNorm}},
    {"decoder.layers.{L}.mlp.linear_fc1.weight", {Slot::Gate, Slot::Up}, GateThenUp, SplitHalves},
    {"decoder.layers.{L}.mlp.linear_fc2.weight", {Slot::Down}, Columns},
    {"decoder.layers.{L}.mlp.router.weight", {Slot::Router}},
    {"decoder.layers.{L}.mlp.router.expert_bias", {Slot::Router}, Same, LeaveOutIfZero},
    {"decoder.layers.{L}.mlp.experts.local_experts.{E}.linear_fc1.weight",
     {Slot::ExpertGate, Slot::ExpertUp},
     GateThenUp,
     SplitHalves},
    {"decoder.layers.{L}.mlp.experts.local_experts.{E}.linear_fc2.weight", {Slot::ExpertDown}, Columns},
    {"decoder.layers.{L}.mlp.experts.experts.linear_fc1.weight", {Slot::ExpertGate, Slot::ExpertUp}, Same, SplitHalves},
    {"decoder.layers.{L}.mlp.experts.experts.linear_fc2.weight", {Slot::ExpertDown}},
});

/// The rows above, and each of a layer's once more without its number.
std::span<const Mapping> withStackedLayers()
{
    static std::array<std::string, mappings.size()> keys;
    static std::vector<Mapping> all(mappings.begin(), mappings.end());
    for (std::size_t i = 0; i < mappings.size(); ++i) {
        if (const std::size_t number = mappings[i].key.find("{L}."); number != std::string_view::npos) {
            keys[i] = std::string(mappings[i].key).erase(number, 4);
            all.emplace_back(mappings[i]).key = keys[i];
        }
    }
    return all;
}

class Args {
public:
    explicit Args(const Checkpoint& checkpoint) : m_checkpoint(checkpoint) {}

    Value operator[](std::string_view name) const
    {
        const PlainValue* found = m_checkpoint.findValue(joinKey("args", name));
        return found != nullptr ? found->value : Value();
    }

    /// True if it is recorded, and is not that.
    bool differs(std::string_view name, const Value& usual) const
    {
        const Value value = (*this)[name];
        return !value.isNone() && value != usual && (!usual.number() || value.number() != usual.number());
    }

private:
    const Checkpoint& m_checkpoint;
};

using Setting = std::pair<std::string_view, Value>;

std::optional<std::string_view> firstUnusual(const Args& args, std::span<const Setting> usual)
{
    const auto found =
        std::ranges::find_if(usual, [&](const Setting& one) { return args.differs(one.first, one.second); });
    return found != usual.end() ? std::optional(found->first) : std::nullopt;
}

/// The tensors of such a model have the usual shapes, but transformers would compute something else with them.
void refuseOtherModels(const Args& args, const std::string& where)
{
    const auto usual = std::to_array<Setting>({{"rotary_interleaved", false},
                                               {"apply_layernorm_1p", false},
                                               {"layernorm_zero_centered_gamma", false},
                                               {"swiglu", true},
                                               {"normalization", "RMSNorm"},
                                               {"position_embedding_type", "rope"},
                                               {"rotary_percent", 1.0},
                                               {"multi_latent_attention", false},
                                               {"attention_output_gate", false},
                                               {"moe_shared_expert_intermediate_size", 0}});
    if (const std::optional<std::string_view> name = firstUnusual(args, usual)) {
        throw Error(
            ErrorKind::Unsupported, where,
            fmt::format("it was trained with {} = {}, for which no layout is known", *name, args[*name].display(40)),
            "convert it with Megatron's own tools");
    }
}

std::string_view modelTypeOf(const Args& args)
{
    const bool hasExperts = args["num_experts"].integer() > 0;
    if (args["qk_layernorm"].isTrue()) {
        return hasExperts ? "qwen3_moe" : "qwen3";
    }
    if (hasExperts) {
        return "mixtral";
    }
    return args["add_qkv_bias"].isTrue() && !args["add_bias_linear"].isTrue() ? "qwen2" : "llama";
}

Value orElse(const Value& value, const Value& fallback)
{
    return value.isNone() ? fallback : value;
}

Records recordsOf(const Checkpoint& checkpoint)
{
    const Args args(checkpoint);
    if (args["num_layers"].isNone()) {
        return {.gap = "it has no args"};
    }
    refuseOtherModels(args, checkpoint.location);
    const std::string_view type = modelTypeOf(args);
    const Value expertWidth = orElse(args["moe_ffn_hidden_size"], args["ffn_hidden_size"]);
    Value fields = Value::dict({
        {"num_hidden_layers", args["num_layers"]},
        {"hidden_size", args["hidden_size"]},
        {"intermediate_size", type == "mixtral" ? expertWidth : args["ffn_hidden_size"]},
        {"num_attention_heads", args["num_attention_heads"]},
        {"num_key_value_heads",
         args[args["group_query_attention"].isTrue() ? "num_query_groups" : "num_attention_heads"]},
        {"head_dim", args["kv_channels"]},
        {"vocab_size", orElse(args["vocab_size"], args["padded_vocab_size"])},
        {"rms_norm_eps", orElse(args["norm_epsilon"], args["layernorm_epsilon"])},
        {"rope_theta", args["rotary_base"].number() ? Value(*args["rotary_base"].number()) : Value()},
        {"max_position_embeddings", args["max_position_embeddings"]},
        {"tie_word_embeddings", !args["untie_embeddings_and_output_weights"].isTrue()},
    });
    if (args["add_bias_linear"].isTrue()) {
        fields = fields.with("attention_bias", true).with("mlp_bias", true);
    }
    if (!familyOf(type)->experts.module.empty()) {
        fields = fields.with(type == "mixtral" ? "num_local_experts" : "num_experts", args["num_experts"])
                     .with("num_experts_per_tok", args["moe_router_topk"]);
    }
    if (type == "qwen3_moe") {
        fields = fields.with("moe_intermediate_size", expertWidth).with("norm_topk_prob", true);
    }
    Records records{.config = configFor(type, fields), .tokens = args["vocab_size"].unsignedInteger()};
    const auto describable = std::to_array<Setting>({{"use_rope_scaling", false},
                                                     {"moe_router_pre_softmax", false},
                                                     {"moe_router_score_function", "softmax"},
                                                     {"moe_router_topk_scaling_factor", 1.0},
                                                     {"moe_router_num_groups", 1},
                                                     {"moe_layer_freq", 1},
                                                     {"rotary_seq_len_interpolation_factor", 1},
                                                     {"window_size", 0}});
    if (const std::optional<std::string_view> name = firstUnusual(args, describable)) {
        records.gap =
            fmt::format("its args have {} = {}, which they do not fully describe", *name, args[*name].display(40));
    } else if (fields["rope_theta"].isNone() || fields["rms_norm_eps"].isNone()) {
        records.gap = "its args lack rotary_base or norm_epsilon";
    }
    return records;
}

} // namespace

const Framework megatron{"Megatron-Core", withStackedLayers(), recordsOf};

} // namespace wscope::layouts
