#include "core/layouts/framework.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::layouts {
namespace {

using enum Join;
using enum Step;

constexpr auto mappings = std::to_array<Mapping>({
    {"embeddings.weight", {Slot::Embedding}, Same, TrimPadding},
    {"lm_head.norm.weight", {Slot::FinalNorm}},
    {"lm_head.w_out.weight", {Slot::Head}, Same, TrimPadding},

    {"blocks.{L}.attention_norm.weight", {Slot::AttentionNorm}},
    {"blocks.{L}.attention.w_q.weight", {Slot::Query}},
    {"blocks.{L}.attention.w_k.weight", {Slot::Key}},
    {"blocks.{L}.attention.w_v.weight", {Slot::Value}},
    {"blocks.{L}.attention.w_out.weight", {Slot::Output}},
    {"blocks.{L}.attention.q_norm.weight", {Slot::QueryNorm}},
    {"blocks.{L}.attention.k_norm.weight", {Slot::KeyNorm}},
    {"blocks.{L}.feed_forward_norm.weight", {Slot::MlpNorm}},
    {"blocks.{L}.feed_forward.w1.weight", {Slot::Gate}},
    {"blocks.{L}.feed_forward.w3.weight", {Slot::Up}},
    {"blocks.{L}.feed_forward.w2.weight", {Slot::Down}},
});

/// Each layer's window, or -1 for full attention.
std::vector<std::int64_t> windowsOf(const Value& sliding, std::uint64_t layers)
{
    const std::span<const Value> pattern = sliding["pattern"].items();
    // Both are true unless the config says otherwise.
    const bool fullFirst = sliding["force_full_attention_on_first_layer"] != Value(false);
    const bool fullLast = sliding["force_full_attention_on_last_layer"] != Value(false);
    std::vector<std::int64_t> windows;
    for (std::uint64_t layer = 0; layer < layers && !pattern.empty(); ++layer) {
        const bool isFull = (fullFirst && layer == 0) || (fullLast && layer + 1 == layers);
        windows.push_back(isFull ? -1 : pattern[(layer - (fullFirst ? 1 : 0)) % pattern.size()].integer().value_or(-1));
    }
    return windows;
}

void addWindows(Records& records, const std::vector<std::int64_t>& windows)
{
    Value::Items kinds;
    const std::int64_t window = std::ranges::max(windows);
    for (const std::int64_t own : windows) {
        kinds.emplace_back(own < 0 ? "full_attention" : "sliding_attention");
        records.gap = own >= 0 && own != window ? "its layers have windows of several sizes" : records.gap;
    }
    const Value rope = records.config["rope_parameters"];
    records.config = records.config.with("layer_types", Value::list(std::move(kinds)))
                         .with("sliding_window", window)
                         .with("rope_parameters", Value::dict({{"full_attention", rope}, {"sliding_attention", rope}}));
}

/// The first setting that transformers' config would need and that is not carried over.
std::string_view firstUndescribed(const Value& model, const Value& mixer)
{
    const auto isOtherThan = [](const Value& value, const Value& usual) {
        return !value.isNone() && value != usual && (!usual.number() || value.number() != usual.number());
    };
    const auto unusual = std::to_array<std::pair<std::string_view, bool>>({
        {"rope.scaling", !mixer["rope"]["scaling"].isNone()},
        {"rope.name", isOtherThan(mixer["rope"]["name"], "default") || mixer["rope"]["theta"].isNone()},
        {"rope.no_global_rope", mixer["rope"]["no_global_rope"].isTrue()},
        {"rope.partial_rotary_factor", isOtherThan(mixer["rope"]["partial_rotary_factor"], 1.0)},
        {"clip_qkv", !mixer["clip_qkv"].isNone()},
        {"scalable_softmax", mixer["scalable_softmax"].isTrue()},
        {"feed_forward.activation", isOtherThan(model["block"]["feed_forward"]["activation"], "silu")},
        {"layer_norm", !model["block"]["layer_norm"]["name"].text().ends_with("rms")},
        {"block_overrides", !model["block_overrides"].fields().empty()},
        {"embed_scale", isOtherThan(model["embed_scale"], 1.0)},
    });
    const auto* found = std::ranges::find(unusual, true, &std::pair<std::string_view, bool>::second);
    return found != unusual.end() ? found->first : "";
}

Records recordsOf(const Checkpoint& checkpoint)
{
    constexpr std::uint64_t mostLayers = 100'000;
    const Value config = configOf(checkpoint);
    const Value& model = config["model"];
    const Value& block = model["block"];
    const Value& mixer = block[block["sequence_mixer"].isDict() ? "sequence_mixer" : "attention"];
    if (model["d_model"].isNone()) {
        return {.gap = "it has no config.json of OLMo-core's"};
    }
    if (block["name"].text() != "default" && block["name"].text() != "reordered_norm") {
        throw Error(ErrorKind::Unsupported, checkpoint.location,
                    fmt::format("no layout is known for its kind of block, '{}'", block["name"].display(40)),
                    "convert it with OLMo-core's own tools");
    }
    const std::vector<std::int64_t> windows =
        windowsOf(mixer["sliding_window"], std::min(model["n_layers"].unsignedInteger().value_or(0), mostLayers));
    const bool slides = !windows.empty() && std::ranges::max(windows) >= 0;
    const std::string_view olmo = slides ? "olmo3" : "olmo2";
    const std::string_view plain = mixer["use_head_qk_norm"].isTrue() ? "qwen3" : "llama";
    const Value& tokenizer = config["dataset"]["tokenizer"];
    const std::optional<double> theta = mixer["rope"]["theta"].number();
    Records records{.tokens = tokenizer["vocab_size"].unsignedInteger()};
    records.config =
        configFor(block["name"].text() == "default" ? plain : olmo,
                  Value::dict({
                      {"num_hidden_layers", model["n_layers"]},
                      {"hidden_size", model["d_model"]},
                      {"intermediate_size", block["feed_forward"]["hidden_size"]},
                      {"num_attention_heads", mixer["n_heads"]},
                      {"num_key_value_heads", mixer[mixer["n_kv_heads"].isNone() ? "n_heads" : "n_kv_heads"]},
                      {"head_dim", mixer["head_dim"]},
                      {"vocab_size", records.tokens ? Value(*records.tokens) : model["vocab_size"]},
                      {"rms_norm_eps", block["layer_norm"]["eps"]},
                      {"rope_theta", theta ? Value(*theta) : Value()},
                      {"max_position_embeddings", config["train_module"]["max_sequence_length"]},
                      {"tie_word_embeddings", model["tie_word_embeddings"].isTrue()},
                      {"bos_token_id", tokenizer["bos_token_id"]},
                      {"eos_token_id", tokenizer["eos_token_id"]},
                      {"pad_token_id", tokenizer["pad_token_id"]},
                  }));
    if (slides) {
        addWindows(records, windows);
    }
    if (const std::string_view setting = firstUndescribed(model, mixer); !setting.empty()) {
        records.gap = fmt::format("its {} is not carried over to transformers' config", setting);
    } else if (slides && block["name"].text() == "default") {
        records.gap = "its sliding window is not carried over to transformers' config";
    }
    return records;
}

} // namespace

const Framework olmoCore{"OLMo-core", mappings, recordsOf};

} // namespace wscope::layouts
