#include "core/conventions/key_meaning.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/key.h"
#include "core/conventions/port_names.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <unordered_map>

namespace wscope {
namespace {

using enum ModuleKind;

struct ModuleNames {
    ModuleKind kind;
    /// In lower case. A name with a dot is a module together with its parent, and goes before the bare name.
    std::string_view names;
};

constexpr auto moduleNames = std::to_array<ModuleNames>({
    {TokenEmbedding, "embed_tokens wte word_embeddings tok_embeddings token_embd embed_in token_embedding tok_emb "
                     "shared embed word_embedding token_embeddings embed_tokens_per_layer backbone.embeddings "
                     "backbone.embedding rwkv.embeddings model.embeddings"},
    {OtherEmbedding, "wpe position_embd token_types pos_emb relative_attention_bias"},
    {Query, "q_proj query wq attn_q q q_lin to_q q_b_proj"},
    {Key, "k_proj key wk attn_k k k_lin to_k"},
    {Value, "v_proj value wv attn_v v v_lin to_v"},
    {QueryKeyValue, "qkv_proj qkv query_key_value c_attn attn_qkv wqkv linear_qkv w_pack to_qkv"},
    {AttentionOutput, "o_proj out_proj wo attn_output o out_lin to_out linear_proj attn.c_proj attn.proj "
                      "attention.dense self_attention.dense self_attn.dense"},
    {Router, "gate router shared_expert_gate ffn_gate_inp ffn_gate_inp_shexp exp_probs_b router.layer "
             "router.classifier gate.wg router.proj moe_statics"},
    {Gate, "gate_proj w1 ffn_gate ffn_gate_exps ffn_gate_shexp wi_0"},
    {Up, "up_proj w3 ffn_up ffn_up_exps ffn_up_shexp fc1 c_fc dense_h_to_4h wi wi_1 lin1 fc_in intermediate.dense"},
    {GateUp, "gate_up_proj linear_fc1 input_linear"},
    {Down, "down_proj w2 ffn_down ffn_down_exps ffn_down_shexp fc2 dense_4h_to_h lin2 fc_out linear_fc2 mlp.c_proj "
           "densereludense.wo output.dense output_linear"},
    {Head, "lm_head embed_out output_layer predictions.decoder lm_head.decoder vocab_projector "
           "output_projection"},
    {Classifier, "classifier score qa_outputs"},
});

std::optional<ModuleKind> kindNamed(std::string_view name)
{
    static const auto kinds = [] {
        std::unordered_map<std::string_view, ModuleKind> byName;
        for (const ModuleNames& row : moduleNames) {
            for (const std::string_view each : split(row.names, ' ')) {
                byName.emplace(each, row.kind);
            }
        }
        return byName;
    }();
    const auto found = kinds.find(name);
    return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

bool isNormName(std::string_view name)
{
    const auto isNumbered = [&](std::string_view stem) {
        return name.starts_with(stem) &&
               (name.size() == stem.size() || name[stem.size()] == '_' || isDigits(name.substr(stem.size())));
    };
    return contains(name, "norm") || isNumbered("ln") || isNumbered("bn") || name.ends_with("_ln");
}

/// `module` is in lower case.
ModuleKind kindOfModule(std::string_view module, bool isInLayer)
{
    if (isDigits(lastPart(module))) {
        module = moduleOf(module);
    }
    const std::string_view name = lastPart(module);
    const std::string_view withParent =
        module.substr(module.size() - std::min(module.size(), lastPart(moduleOf(module)).size() + 1 + name.size()));
    if (module.ends_with("attention.output.dense")) {
        return AttentionOutput;
    }
    // GGUF, Meta and Whisper give the head a name that means something else inside a layer.
    if (!isInLayer && (name == "output" || module == "proj_out" || module == "head")) {
        return name == "head" ? Classifier : Head;
    }
    if (const auto kind = kindNamed(withParent) ? kindNamed(withParent) : kindNamed(name)) {
        return *kind;
    }
    if (isNormName(name)) {
        return Norm;
    }
    if (contains(name, "embed")) {
        return OtherEmbedding;
    }
    return contains(name, "conv") ? Convolution : Other;
}

bool isMaskName(std::string_view name)
{
    return contains(name, "mask") && !contains(name, "token") && !contains(name, "embed");
}

LeafKind kindOfLeaf(std::string_view name)
{
    constexpr auto buffers = std::to_array<std::string_view>(
        {"position_ids", "token_type_ids", "inv_freq", "num_batches_tracked", "relative_position_index", "cos_cached",
         "sin_cached", "freqs_cis", "_float_tensor", "relative_coords_table", "moving_mean", "moving_variance",
         "beta1_power", "beta2_power", "save_counter"});
    if (name == "weight" || name == "gamma" || name == "kernel") {
        return LeafKind::Weight;
    }
    if (isMaskName(name) || name.starts_with("running_") || std::ranges::find(buffers, name) != buffers.end()) {
        return LeafKind::Buffer;
    }
    return name == "bias" || name == "beta" || name.ends_with("_bias") ? LeafKind::Bias : LeafKind::Other;
}

template <typename Test>
bool anyWord(std::string_view text, const Test& test)
{
    const std::string words = replaceAll(toLower(text), ".", "_");
    return std::ranges::any_of(split(words, '_'), test);
}

/// `words` has spaces between them.
bool hasWord(std::string_view text, std::string_view words)
{
    const std::vector<std::string_view> sought = split(words, ' ');
    return anyWord(text, [&](std::string_view word) { return std::ranges::find(sought, word) != sought.end(); });
}

} // namespace

KeyMeaning meaningOf(std::string_view key)
{
    const std::string lower = toLower(plainSpellingOf(key));
    KeyMeaning meaning{.leaf = kindOfLeaf(lastPart(lower))};
    if (const std::optional<LayerKey> place = layerKeyOf(key)) {
        meaning.layer = place->layer;
    }
    std::string_view previous;
    for (const std::string_view part : split(lower, '.')) {
        const bool namesExperts = part == "experts" || part == "local_experts" || part.ends_with("_exps");
        meaning.isOfExperts = meaning.isOfExperts || namesExperts;
        if (previous.ends_with("experts") && meaning.isOfExperts) {
            meaning.expert = parseInteger(part.starts_with("expert_") ? part.substr(part.find('_') + 1) : part);
        }
        previous = part;
    }
    // Stacked experts and some embeddings are parameters of their parent, with no leaf of their own.
    if (meaning.leaf == LeafKind::Other) {
        meaning.module = kindOfModule(lower, meaning.layer.has_value());
    }
    if (meaning.module == Other) {
        meaning.module = kindOfModule(moduleOf(lower), meaning.layer.has_value());
    }
    // Flax and Keras name these leaves after their modules. Elsewhere a "scale" may be a quantizer's.
    const std::string_view leaf = lastPart(lower);
    if (leaf == "scale" && meaning.module == Norm) {
        meaning.leaf = LeafKind::Weight;
    } else if (leaf == "embedding" || leaf == "embeddings") {
        const ModuleKind owner = kindOfModule(moduleOf(lower), meaning.layer.has_value());
        if (owner == TokenEmbedding || owner == OtherEmbedding) {
            meaning.module = owner;
            meaning.leaf = LeafKind::Weight;
        }
    }
    return meaning;
}

bool isMask(std::string_view key, std::size_t rank)
{
    const std::string name = toLower(lastPart(key));
    const bool isAttentionBias = key.ends_with("attn.bias") || key.ends_with("attention.bias") || name == "attn_bias";
    return isMaskName(name) || (isAttentionBias && rank >= 2);
}

bool isBuffer(std::string_view key, std::size_t rank)
{
    const std::string plain = plainSpellingOf(key);
    const std::string_view name = lastPart(plain);
    return name != "weight" &&
           (isGraphConstant(key) || kindOfLeaf(toLower(name)) == LeafKind::Buffer || isMask(key, rank));
}

bool isRouterBias(std::string_view key)
{
    const KeyMeaning meaning = meaningOf(key);
    return (meaning.module == ModuleKind::Router && meaning.leaf == LeafKind::Bias) ||
           lastPart(key) == "e_score_correction_bias" || lastPart(key) == "expert_bias";
}

bool isProjection(ModuleKind kind)
{
    return kind >= Query && kind <= Down && kind != Router;
}

bool isAdapterKey(std::string_view key)
{
    return hasWord(key, "lora loraa lorab adapter adapters lokr hada oft boft vera ia3");
}

bool isAdapterOutput(std::string_view key)
{
    if (!isAdapterKey(key)) {
        return false;
    }
    const std::string parts = "." + toLower(key) + ".";
    const auto hasPart = [&](std::string_view name) { return contains(parts, fmt::format(".{}.", name)); };
    return parts.ends_with(".up.weight.") || parts.ends_with("_lora_b.weight.") ||
           std::ranges::any_of(
               split("lora_b lorab lora.b lora_up adapter_up adapter.linear_out lora_adapter.linear_out "
                     "lora_embedding_a hada_w2_b lokr_w2_b oft_r oft_blocks boft_r vera_lambda_b",
                     ' '),
               hasPart);
}

bool mayStartAtZero(std::string_view key)
{
    return isAdapterKey(key) || hasWord(key, "zero control controlnet adaln modulation mod temporal ip altup");
}

bool isOptionalModule(std::string_view key)
{
    return hasWord(key, "downsample downsamplers downsampler downsampling upsample upsamplers upsampler shortcut skip "
                        "transition reduction merge merging pool");
}

bool isOfAnotherModality(std::string_view key)
{
    return hasWord(key, "vision visual image audio speech projector connector qformer perceiver talker vqmodel codec");
}

bool isRangeLimit(std::string_view key)
{
    const std::string_view name = lastPart(key);
    return name == "min_val" || name == "max_val" || name.ends_with("_min") || name.ends_with("_max");
}

bool isRunningVariance(std::string_view key)
{
    const std::string plain = plainSpellingOf(key);
    const std::string_view name = lastPart(plain);
    return name == "running_var" || name == "moving_variance" || name == "_variance";
}

bool namesLog(std::string_view key)
{
    return hasWord(key, "log logs logger history hist best metric metrics meter meters stats iou miou acc accuracy "
                        "score scores loss losses norms gradnorm callbacks");
}

std::string_view moduleOf(std::string_view key)
{
    const std::size_t dot = key.rfind('.');
    return key.substr(0, dot == std::string_view::npos ? 0 : dot);
}

bool isOptimizerKey(std::string_view key)
{
    return contains(key, "opt_state.") ||
           anyWord(key, [](std::string_view word) { return word == "optim" || word.starts_with("optimizer"); });
}

bool namesTrainingState(std::string_view containers)
{
    const std::string words = replaceAll(toLower(containers), ".", "_");
    return contains(words, "random_state") || contains(words, "opt_state_") || words == "train_state" ||
           words == "train_state_" || anyWord(words, [](std::string_view word) {
               return word == "rng" || word == "optimizer" || word == "optim" || word.starts_with("scheduler") ||
                      word == "callbacks" || word == "loops" || word == "dataloader";
           });
}

bool namesCopyOfModel(std::string_view containers)
{
    return anyWord(containers, [](std::string_view word) {
        return word == "ema" || word == "swa" || word == "teacher" || word == "target" || word == "best" ||
               word == "shadow";
    });
}

} // namespace wscope
