#include "core/conventions/config_fields.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope {
namespace {

struct FieldNames {
    SizeField field;
    std::string_view inConfig;
    std::string_view inGguf; // after the architecture's name
};

constexpr auto fieldNames = std::to_array<FieldNames>({
    {SizeField::Vocabulary, "vocab_size", ""},
    {SizeField::Hidden, "hidden_size n_embd d_model", "embedding_length"},
    {SizeField::Intermediate, "intermediate_size", ""},
    {SizeField::Heads, "num_attention_heads", ""},
    {SizeField::KeyValueHeads, "num_key_value_heads", ""},
    {SizeField::HeadSize, "head_dim", ""},
    {SizeField::Experts, "n_routed_experts num_local_experts num_experts moe_num_experts", "expert_count"},
});

std::string textAt(const Checkpoint& checkpoint, std::string_view key)
{
    const PlainValue* found = checkpoint.findValue(key);
    return found != nullptr && found->value.isText() ? found->value.text() : "";
}

std::optional<DeclaredSize> sizeAt(const Checkpoint& checkpoint, const std::string& key)
{
    const PlainValue* found = checkpoint.findValue(key);
    const std::uint64_t size = found != nullptr ? found->value.unsignedInteger().value_or(0) : 0;
    return size > 0 ? std::optional(DeclaredSize{key, size}) : std::nullopt;
}

/// `stems` has spaces between them, and each stands for every model type that starts with it.
bool isOfType(const Checkpoint& checkpoint, std::string_view stems)
{
    const std::string type = textAt(checkpoint, "config.model_type");
    return std::ranges::any_of(split(stems, ' '), [&](std::string_view stem) { return type.starts_with(stem); });
}

} // namespace

std::optional<DeclaredSize> declaredSizeOf(const Checkpoint& checkpoint, SizeField field)
{
    const FieldNames& names = *std::ranges::find(fieldNames, field, &FieldNames::field);
    for (const std::string_view scope : {"config.text_config", "config.llm_config", "config.decoder", "config"}) {
        for (const std::string_view name : split(names.inConfig, ' ')) {
            if (auto size = sizeAt(checkpoint, joinKey(scope, name))) {
                return size;
            }
        }
    }
    if (field == SizeField::HeadSize) {
        const auto hidden = declaredSizeOf(checkpoint, SizeField::Hidden);
        const auto heads = declaredSizeOf(checkpoint, SizeField::Heads);
        const bool divides = hidden && heads && hidden->size % heads->size == 0;
        return divides ? std::optional(DeclaredSize{heads->key, hidden->size / heads->size}) : std::nullopt;
    }
    const std::string architecture = textAt(checkpoint, "general.architecture");
    return architecture.empty() || names.inGguf.empty() ? std::nullopt
                                                        : sizeAt(checkpoint, joinKey(architecture, names.inGguf));
}

std::vector<DeclaredLayers> declaredLayersOf(const Checkpoint& checkpoint)
{
    // These share one layer's weights among many, or count something other than stored layers.
    if (isOfType(checkpoint, "albert efficientnet funnel longcat_flash")) {
        return {};
    }
    std::vector<std::pair<std::string, std::string_view>> settings{
        {"config.num_hidden_layers", ""},
        {"config.n_layer", ""},
        {"config.n_layers", ""},
        {"config.num_layers", ""},
        {"config.text_config.num_hidden_layers", ""},
        {"config.vision_config.num_hidden_layers", "vis"},
        {"config.vision_config.depth", "vis"},
        {"config.encoder_layers", "encoder"},
        {"config.decoder_layers", "decoder"},
        {"config.num_decoder_layers", "decoder"},
    };
    if (contains(textAt(checkpoint, "config.model_type"), "t5")) {
        settings.emplace_back("config.num_layers", "encoder");
    }
    if (const std::string architecture = textAt(checkpoint, "general.architecture"); !architecture.empty()) {
        settings.emplace_back(architecture + ".block_count", "blk");
    }
    std::vector<DeclaredLayers> declared;
    for (const auto& [key, side] : settings) {
        if (const std::optional<DeclaredSize> size = sizeAt(checkpoint, key)) {
            declared.push_back({*size, side});
        }
    }
    return declared;
}

std::vector<std::string> declaredLayerKindsOf(const Checkpoint& checkpoint, std::uint64_t count)
{
    std::vector<std::string> kinds(count);
    for (const PlainValue& value : checkpoint.values) {
        if (value.origin != ValueOrigin::GgufHeader && !isUnder(value.key, "config")) {
            continue;
        }
        const std::span<const Value> items = value.value.items();
        const std::string_view name = lastPart(value.key);
        if (items.size() == count) {
            for (std::size_t layer = 0; layer < count; ++layer) {
                kinds[layer] += items[layer].display() + " ";
            }
        } else if (contains(name, "pattern") && value.value.text().size() == count) {
            for (std::size_t layer = 0; layer < count; ++layer) {
                kinds[layer] += value.value.text()[layer];
            }
        } else if (contains(name, "layer") || contains(name, "idx")) {
            for (const Value& item : items) {
                if (const std::uint64_t layer = item.unsignedInteger().value_or(count); layer < count) {
                    kinds[layer] += name;
                }
            }
        }
        // Settings such as "pruned_heads.3" and "block_configs.3.ffn" have the layer's number in their key.
        const std::optional<LayerKey> place = layerKeyOf(value.key);
        if (place && place->layer < count && !contains(place->stack, "label")) {
            kinds[place->layer] += fmt::format("{}={} ", place->rest, value.value.display());
        }
    }
    return kinds;
}

bool declaresTokenRows(const Checkpoint& checkpoint, std::uint64_t rows)
{
    const std::uint64_t vocabulary = declaredSizeOf(checkpoint, SizeField::Vocabulary).value_or(DeclaredSize{}).size;
    // These add rows of their own, for images or prompts, or have a table for each codebook.
    if (rows > vocabulary && isOfType(checkpoint, "mllama musicgen moshi kyutai cpmant csm dia")) {
        return true;
    }
    return std::ranges::any_of(checkpoint.values, [&](const PlainValue& value) {
        const std::string_view name = lastPart(value.key);
        const std::uint64_t size = value.value.unsignedInteger().value_or(0);
        if (!isUnder(value.key, "config") || size == 0 || !(contains(name, "vocab") || name == "embedding_size")) {
            return false;
        }
        if (contains(name, "multiple") || contains(name, "divisible")) {
            return rows > vocabulary && rows % size == 0;
        }
        return rows == size || (contains(name, "additional") && rows == vocabulary + size);
    });
}

bool derivesIntermediateSize(const Checkpoint& checkpoint)
{
    return isOfType(checkpoint, "recurrent_gemma");
}

bool omitsDefaults(const Checkpoint& checkpoint)
{
    const std::string version = textAt(checkpoint, "config.transformers_version");
    return parseInteger(version.substr(0, version.find('.'))).value_or(0) < 5;
}

bool declaresModel(const Checkpoint& checkpoint)
{
    return checkpoint.findValue("config.model_type") != nullptr ||
           checkpoint.findValue("config.architectures") != nullptr ||
           checkpoint.findValue("general.architecture") != nullptr;
}

bool declaresAdapter(const Checkpoint& checkpoint)
{
    return checkpoint.findValue("adapter_config.peft_type") != nullptr ||
           textAt(checkpoint, "general.type") == "adapter";
}

} // namespace wscope
