#include "core/edit/surgery/layer_config.h"

#include "core/base/text.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/edit/operations.h"
#include "core/edit/surgery/renumbering.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <set>

namespace wscope {
namespace {

using operations::refuse;

/// Words in the name of a list that has an item for each layer. Token ids or rotary factors may be as many by chance.
constexpr std::string_view wordsOfLayerLists =
    "layer block pattern head intermediate ffn feed_forward window sparsity attention attn expert theta topk";
/// These say how many of the first layers are of another kind.
constexpr std::string_view leadingCounts = "first_k_dense_replace num_dense_layers leading_dense_block_count "
                                           "moe_layer_start_index max_window_layers";
/// These make every n-th layer one of another kind.
constexpr std::string_view periods = "decoder_sparse_step moe_layer_freq moe_layer_interval attn_layer_period "
                                     "expert_layer_period global_attn_every_n_layers";
/// The same, unless layer_types overrides them.
constexpr std::string_view attentionPeriods = "sliding_window_pattern full_attention_interval";
/// Dicts and lists of dicts that are keyed by layer.
constexpr std::string_view keyedByLayer = "block_configs pruned_heads per_layer_config";

bool isAmong(std::string_view name, std::string_view names)
{
    return std::ranges::count(split(names, ' '), name) > 0;
}

/// The settings of one model inside a config or a GGUF header.
class LayerSettings {
public:
    LayerSettings(Checkpoint& checkpoint, const DeclaredLayers& declared, const LayerChange& change)
        : m_checkpoint(checkpoint), m_scope(moduleOf(declared.key)), m_count(std::max(declared.size, change.stored)),
          m_order(change.order)
    {
    }

    void follow()
    {
        spellOutSlidingLayers();
        const bool hasTypes = !setting("layer_types").isNone();
        for (PlainValue& value : m_checkpoint.values) {
            // GGUF has groups inside a model's settings, and a config has other models there.
            if (value.origin == ValueOrigin::GgufHeader ? isUnder(value.key, m_scope)
                                                        : moduleOf(value.key) == m_scope) {
                followSetting(value, hasTypes);
            }
        }
        // GPT-Neo derives its list from this shorthand as it loads.
        if (const Value kinds = setting("attention_layers"); kinds.isSequence()) {
            put("attention_types", Value::list({Value::list({kinds, 1})}));
        }
        const auto isKeyed = [&](std::string_view prefix) {
            return moduleOf(prefix) == m_scope && isAmong(lastPart(prefix), keyedByLayer);
        };
        if (std::ranges::any_of(m_checkpoint.values, [&](const PlainValue& value) {
                return operations::findNumber(value.key, isKeyed).has_value();
            })) {
            operations::renumber(m_checkpoint, isKeyed, m_order);
        }
    }

    Value setting(std::string_view name) const
    {
        const PlainValue* found = m_checkpoint.findValue(joinKey(m_scope, name));
        return found != nullptr ? found->value : Value();
    }

    void put(std::string_view name, Value value)
    {
        PlainValue added{.value = std::move(value), .origin = ValueOrigin::SideFile};
        const std::string key = joinKey(m_scope, name);
        for (const std::string_view part : split(key, '.')) {
            appendStep(added.key, added.nesting, StepKind::TextKey, part);
        }
        const auto found = std::ranges::find(m_checkpoint.values, key, &PlainValue::key);
        (found != m_checkpoint.values.end() ? *found : m_checkpoint.values.emplace_back()) = std::move(added);
    }

private:
    /// Older configs leave it to the model's code which layers have a sliding window.
    void spellOutSlidingLayers()
    {
        const std::map<std::string_view, std::uint64_t> usual{
            {"gemma2", 2}, {"gemma3", 6}, {"gemma3_text", 6}, {"cohere2", 4}};
        const bool isGguf = !isUnder(m_scope, "config");
        const auto found = usual.find(isGguf ? m_scope : setting("model_type").text());
        if (found == usual.end() || !setting("layer_types").isNone()) {
            return;
        }
        const std::uint64_t period = setting("sliding_window_pattern").unsignedInteger().value_or(found->second);
        if (isGguf) {
            requirePeriod("general.architecture", period);
            return;
        }
        Value::Items types;
        for (std::uint64_t layer = 0; layer < m_count && period > 0; ++layer) {
            types.emplace_back((layer + 1) % period == 0 ? "full_attention" : "sliding_attention");
        }
        put("layer_types", Value::list(std::move(types)));
    }

    void followSetting(PlainValue& value, bool hasTypes) const
    {
        const std::string_view name = lastPart(value.key);
        const std::optional<std::uint64_t> number = value.value.unsignedInteger();
        if (number && isAmong(name, leadingCounts)) {
            const bool isUnused = name == "max_window_layers" && (hasTypes || !setting("use_sliding_window").isTrue());
            const auto isLeading = [&](std::uint64_t layer) { return layer < *number; };
            if (!isUnused && !std::ranges::is_partitioned(m_order, isLeading)) {
                refuse(fmt::format("{} makes the layers below {} of another kind", value.key, *number),
                       "keep those before the rest");
            }
            value.value = std::ranges::count_if(m_order, isLeading);
        } else if (number && (isAmong(name, periods) || (!hasTypes && isAmong(name, attentionPeriods)))) {
            requirePeriod(value.key, *number);
        } else if (name == "num_kv_shared_layers" && number > 0U) {
            refuse(fmt::format("{} makes some layers use the keys and values of others", value.key));
        } else if (value.value.isText() && contains(name, "pattern") && value.value.text().size() == m_count) {
            std::string pattern;
            for (const std::uint64_t layer : m_order) {
                pattern += value.value.text()[layer];
            }
            value.value = pattern;
        } else if (value.value.isSequence()) {
            followList(name, value.value);
        }
    }

    void requirePeriod(std::string_view key, std::uint64_t period) const
    {
        for (std::size_t i = 0; i < m_order.size() && period > 1; ++i) {
            if (m_order[i] % period != i % period) {
                refuse(fmt::format("by {} the kinds of layer repeat every {}, so layer {} cannot become layer {}", key,
                                   period, m_order[i], i),
                       fmt::format("remove or repeat whole runs of {}", period));
            }
        }
    }

    bool listsLayerNumbers(std::string_view name, std::span<const Value> items) const
    {
        const auto isLayer = [&](const Value& item) { return item.unsignedInteger().value_or(m_count) < m_count; };
        const auto isOutOfOrder = [](const Value& a, const Value& b) { return a.integer() >= b.integer(); };
        return (contains(name, "layer") || contains(name, "idx")) && name != "no_rope_layers" &&
               name != "moe_layer_freq" && std::ranges::all_of(items, isLayer) &&
               std::ranges::adjacent_find(items, isOutOfOrder) == items.end();
    }

    void followList(std::string_view name, Value& list) const
    {
        const std::span<const Value> items = list.items();
        const auto isInName = [&](std::string_view word) { return contains(name, word); };
        Value::Items result;
        if (listsLayerNumbers(name, items)) {
            for (std::size_t i = 0; i < m_order.size(); ++i) {
                if (std::ranges::count(items, Value(m_order[i])) > 0) {
                    result.emplace_back(i);
                }
            }
        } else if (items.size() == m_count && std::ranges::any_of(split(wordsOfLayerLists, ' '), isInName)) {
            std::ranges::transform(m_order, std::back_inserter(result), [&](std::uint64_t i) { return items[i]; });
        } else {
            return;
        }
        list = Value::list(std::move(result));
    }

    Checkpoint& m_checkpoint;
    std::string m_scope;
    std::uint64_t m_count;
    std::span<const std::uint64_t> m_order;
};

bool counts(const DeclaredLayers& declared, const LayerChange& change)
{
    if (declared.side.empty()) {
        return change.isCountedPlainly;
    }
    return contains(change.stack, declared.side) && (declared.side == "vis" || !isOfAnotherModality(change.stack));
}

/// T5's decoder has as many layers as its encoder, unless the config says otherwise.
void spellOutDecoderLayers(Checkpoint& checkpoint, const LayerChange& change)
{
    LayerSettings settings(checkpoint, {{"config.num_layers"}}, change);
    if (contains(settings.setting("model_type").text(), "t5") && settings.setting("num_decoder_layers").isNone()) {
        settings.put("num_decoder_layers", settings.setting("num_layers"));
    }
}

} // namespace

void followLayers(Checkpoint& checkpoint, const LayerChange& change)
{
    spellOutDecoderLayers(checkpoint, change);
    std::vector<DeclaredLayers> declared = declaredLayersOf(checkpoint);
    std::erase_if(declared, [&](const DeclaredLayers& one) { return !counts(one, change); });
    if (declared.empty() && (declaresModel(checkpoint) || checkpoint.findValue("config._class_name") != nullptr)) {
        refuse(fmt::format("it is not known which of the config's settings counts '{}'", change.stack),
               "delete and rename the layers, and set the count yourself");
    }
    std::set<std::string_view> scopes;
    for (const DeclaredLayers& count : declared) {
        if (scopes.insert(moduleOf(count.key)).second) {
            LayerSettings(checkpoint, count, change).follow();
        }
        std::ranges::find(checkpoint.values, count.key, &PlainValue::key)->value = change.order.size();
    }
    // Meta's and Mistral's own code reads params.json.
    for (PlainValue& value : checkpoint.values) {
        if (value.key == "params.n_layers" && change.isCountedPlainly) {
            value.value = change.order.size();
        }
    }
}

std::optional<std::uint64_t> firstPredictionLayerOf(const Checkpoint& checkpoint)
{
    const PlainValue* extra = checkpoint.findValue("config.num_nextn_predict_layers");
    const PlainValue* count = checkpoint.findValue("config.num_hidden_layers");
    return extra != nullptr && count != nullptr && extra->value.unsignedInteger() > 0U ? count->value.unsignedInteger()
                                                                                       : std::nullopt;
}

} // namespace wscope
