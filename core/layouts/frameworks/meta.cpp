#include "core/checkpoint/nested_value.h"
#include "core/layouts/framework.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::layouts {
namespace {

using enum Join;
using enum Step;

// torchtitan and Mistral's own releases use Meta's names.
constexpr auto mappings = std::to_array<Mapping>({
    {"tok_embeddings.weight", {Slot::Embedding}, RowsOrColumns},
    {"norm.weight", {Slot::FinalNorm}},
    {"output.weight", {Slot::Head}, Rows},
    {"rope.freqs", {}, Same, LeaveOut},
    {"freqs_cis", {}, Same, LeaveOut},

    {"layers.{L}.attention_norm.weight", {Slot::AttentionNorm}},
    {"layers.{L}.attention.wq.weight", {Slot::Query}, Rows, Rotary},
    {"layers.{L}.attention.wk.weight", {Slot::Key}, Rows, Rotary},
    {"layers.{L}.attention.wv.weight", {Slot::Value}, Rows},
    {"layers.{L}.attention.wo.weight", {Slot::Output}, Columns},
    {"layers.{L}.attention.q_norm.weight", {Slot::QueryNorm}},
    {"layers.{L}.attention.k_norm.weight", {Slot::KeyNorm}},
    {"layers.{L}.attention.inner_attention.rope.freqs", {}, Same, LeaveOut},
    {"layers.{L}.ffn_norm.weight", {Slot::MlpNorm}},
    {"layers.{L}.feed_forward.w1.weight", {Slot::Gate}, Rows},
    {"layers.{L}.feed_forward.w3.weight", {Slot::Up}, Rows},
    {"layers.{L}.feed_forward.w2.weight", {Slot::Down}, Columns},

    {"layers.{L}.moe.router.gate.weight", {Slot::Router}},
    {"layers.{L}.moe.experts.w1", {Slot::ExpertGate}},
    {"layers.{L}.moe.experts.w3", {Slot::ExpertUp}},
    {"layers.{L}.moe.experts.w2", {Slot::ExpertDown}},
    {"layers.{L}.moe.expert_bias", {}, Same, LeaveOutIfZero},
    {"layers.{L}.moe.tokens_per_expert", {}, Same, LeaveOut},
});

Value rowsOf(const Checkpoint& checkpoint, Slot slot)
{
    const Tensor* tensor = findSlot(meta, checkpoint, slot);
    return tensor != nullptr ? Value(tensor->shape().front()) : Value();
}

Records recordsOf(const Checkpoint& checkpoint)
{
    constexpr auto understood = std::to_array<std::string_view>(
        {"dim", "n_layers", "n_heads", "n_kv_heads", "head_dim", "hidden_dim", "vocab_size", "multiple_of", "norm_eps",
         "ffn_dim_multiplier", "rope_theta", "max_seq_len", "max_batch_size", "quantization"});
    const Value params = sideFileOf(checkpoint, "params");
    if (params["dim"].isNone()) {
        return {.gap = "it has no params.json"};
    }
    Records records{.config = configFor("llama", Value::dict({
                                                     {"num_hidden_layers", params["n_layers"]},
                                                     {"hidden_size", params["dim"]},
                                                     {"intermediate_size", rowsOf(checkpoint, Slot::Gate)},
                                                     {"num_attention_heads", params["n_heads"]},
                                                     {"num_key_value_heads",
                                                      params[params["n_kv_heads"].isNone() ? "n_heads" : "n_kv_heads"]},
                                                     {"head_dim", params["head_dim"]},
                                                     {"vocab_size", rowsOf(checkpoint, Slot::Embedding)},
                                                     {"rms_norm_eps", params["norm_eps"]},
                                                     {"rope_theta", params["rope_theta"].number().value_or(10'000)},
                                                     {"max_position_embeddings", params["max_seq_len"]},
                                                     {"tie_word_embeddings", false},
                                                 }))};
    for (const auto& [name, value] : params.fields()) {
        if (std::ranges::find(understood, name) == understood.end() && !value.isNone() && value != Value(false)) {
            records.gap =
                fmt::format("its params.json has {}, which it does not fully describe", Value(name).display(40));
        }
    }
    if (params["norm_eps"].isNone()) {
        records.gap = "its params.json lacks norm_eps";
    }
    return records;
}

} // namespace

const Framework meta{.name = "Meta or torchtitan", .mappings = mappings, .recordsOf = recordsOf, .hasMetaRotary = true};

} // namespace wscope::layouts
