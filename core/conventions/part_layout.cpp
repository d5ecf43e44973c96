#include "core/conventions/part_layout.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/port_names.h"

#include <fmt/format.h>

#include <algorithm>

namespace wscope {
namespace {

/// A name does not tell how queries, keys and values share one matrix, so only these models' are cut into heads.
constexpr std::string_view fusedInThirds = "gpt2 phi3 mpt baichuan modernbert";
constexpr std::string_view fusedByHead = "gpt_neox bloom persimmon";
/// These store their matrices with the input first.
constexpr std::string_view inputFirst = "gpt2 openai-gpt imagegpt";

bool isAmong(std::string_view word, std::string_view words)
{
    return std::ranges::count(split(words, ' '), word) > 0;
}

} // namespace

std::string_view PartLayout::noun() const
{
    constexpr std::array nouns{"head", "expert", "token"};
    return nouns[static_cast<std::size_t>(kind)];
}

std::string PartLayout::nameOf(std::uint64_t part) const
{
    if (queryHeads == 0) {
        return fmt::format("{} {}", noun(), part);
    }
    if (part < queryHeads) {
        return fmt::format("query head {}", part);
    }
    const std::uint64_t keyHeads = (count - queryHeads) / 2;
    part -= queryHeads;
    return fmt::format("{} head {}", part < keyHeads ? "key" : "value", part % keyHeads);
}

PartFinder::PartFinder(const Checkpoint& checkpoint)
{
    for (const PlainValue& plain : checkpoint.values) {
        if (plain.key == "config.model_type") {
            m_modelType = plain.value.text();
        } else if (plain.key == "general.architecture") {
            m_mainScope = plain.value.text();
        } else if (plain.key == "params.n_heads" && checkpoint.findValue("config.model_type") == nullptr) {
            m_mainScope = "params";
        }
        const bool isOfConfig =
            plain.origin == ValueOrigin::GgufHeader || isUnder(plain.key, "config") || isUnder(plain.key, "params");
        if (const std::int64_t count = plain.value.integer().value_or(0);
            isOfConfig && count > 0 && count < (1 << 24)) {
            m_numbers.emplace(plain.key, count);
        }
    }
}

std::optional<PartLayout> PartFinder::layoutOf(std::string_view key, const Shape& shape) const
{
    if (shape.empty() || elementCount(shape) == 0) {
        return std::nullopt;
    }
    const KeyMeaning meaning = meaningOf(key);
    // A stack of biases has one axis fewer than a stack of matrices.
    if (meaning.isOfExperts && !meaning.expert && shape.size() == (meaning.leaf == LeafKind::Bias ? 2 : 3)) {
        return PartLayout{.kind = PartKind::Experts, .count = shape.front()};
    }
    if (meaning.leaf == LeafKind::Buffer || isKernelLeaf(lastPart(plainSpellingOf(key)))) {
        return std::nullopt;
    }
    if (meaning.module == ModuleKind::TokenEmbedding || meaning.module == ModuleKind::Head) {
        constexpr std::uint64_t mostTokens = 1 << 21;
        return shape.size() == 2 && shape.front() <= mostTokens
                   ? std::optional(PartLayout{.kind = PartKind::Tokens, .count = shape.front()})
                   : std::nullopt;
    }
    const bool isPlain = meaning.leaf == (shape.size() == 1 ? LeafKind::Bias : LeafKind::Weight) && shape.size() <= 2;
    return isPlain ? headsOf(key, shape) : std::nullopt;
}

std::optional<PartLayout> PartFinder::headsOf(std::string_view key, const Shape& shape) const
{
    const std::string scope = scopeOf(key);
    const bool isDecoder = contains(key, "decoder");
    const std::uint64_t heads =
        number(scope, {isDecoder ? "decoder_attention_heads" : "encoder_attention_heads", "num_attention_heads",
                       "n_head", "n_heads", "num_heads", "attention.head_count"});
    const std::uint64_t keyHeads = number(scope, {"num_key_value_heads", "n_kv_heads", "attention.head_count_kv"});
    const std::uint64_t sharedHeads = keyHeads != 0 ? keyHeads : heads;
    const ModuleKind module = meaningOf(key).module;
    const bool isOutput = module == ModuleKind::AttentionOutput;
    PartLayout layout{.axis = shape.size() == 2 && isOutput != isAmong(m_modelType, inputFirst) ? 1U : 0U};
    std::uint64_t vectorsInPart = 1;
    if (module == ModuleKind::Query || (isOutput && shape.size() == 2)) {
        layout.count = heads;
    } else if (module == ModuleKind::Key || module == ModuleKind::Value) {
        layout.count = sharedHeads;
    } else if (module == ModuleKind::QueryKeyValue &&
               (isAmong(m_modelType, fusedInThirds) || key.starts_with("blk."))) {
        layout.count = heads + 2 * sharedHeads;
        layout.queryHeads = heads;
    } else if (module == ModuleKind::QueryKeyValue && isAmong(m_modelType, fusedByHead)) {
        layout.count = heads;
        vectorsInPart = 3;
    }
    if (heads == 0 || layout.count < 2 || shape[layout.axis] % layout.count != 0) {
        return std::nullopt;
    }
    layout.length = shape[layout.axis] / layout.count;
    // A head's width must be one that the config accounts for, or the count belongs to some other attention.
    const std::array widths{number(scope, {"head_dim", "d_kv", "attention.key_length"}),
                            number(scope, {"v_head_dim", "attention.value_length"}),
                            number(scope, {"qk_nope_head_dim"}) + number(scope, {"qk_rope_head_dim"})};
    const std::uint64_t hidden = number(scope, {"hidden_size", "n_embd", "d_model", "dim", "embedding_length"});
    const bool isStated = std::ranges::max(widths) > 0;
    const bool fits = isStated ? std::ranges::count(widths, layout.length / vectorsInPart) > 0
                               : hidden == 0 || layout.length * heads == hidden * vectorsInPart;
    return fits ? std::optional(layout) : std::nullopt;
}

std::string PartFinder::scopeOf(std::string_view key) const
{
    const auto has = [this](const std::string& scope) {
        const auto next = m_numbers.lower_bound(scope + ".");
        return next != m_numbers.end() && isUnder(next->first, scope);
    };
    const bool isVisual = contains(key, "vision") || contains(key, "visual");
    for (const auto& [applies, scope] : {std::pair(isVisual, "config.vision_config"),
                                         {contains(key, "audio"), "config.audio_config"},
                                         {isUnder(key, "encoder"), "config.encoder"},
                                         {isUnder(key, "decoder"), "config.decoder"},
                                         {true, "config.text_config"}}) {
        if (applies && has(scope)) {
            return scope;
        }
    }
    return m_mainScope;
}

std::uint64_t PartFinder::number(const std::string& scope, std::initializer_list<std::string_view> names) const
{
    for (const std::string_view name : names) {
        if (const auto found = m_numbers.find(joinKey(scope, name)); found != m_numbers.end()) {
            return found->second;
        }
    }
    return 0;
}

} // namespace wscope
