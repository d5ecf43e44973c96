#include "core/layouts/family.h"

#include "core/base/text.h"
#include "core/checkpoint/nested_value.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope::layouts {
namespace {

constexpr ExpertNames mixtralExperts{"block_sparse_moe", "w1", "w3", "w2", "intermediate_size"};
constexpr ExpertNames qwenExperts{"mlp", "gate_proj", "up_proj", "down_proj", "moe_intermediate_size"};

constexpr auto families = std::to_array<Family>({
    {"llama", "LlamaForCausalLM", MetaRotary::Pairs},
    {"mistral", "MistralForCausalLM", MetaRotary::Pairs},
    {.modelType = "mixtral",
     .architecture = "MixtralForCausalLM",
     .metaRotary = MetaRotary::Pairs,
     .experts = mixtralExperts},
    {.modelType = "qwen2", .architecture = "Qwen2ForCausalLM", .hasQkvBias = true},
    {.modelType = "qwen3",
     .architecture = "Qwen3ForCausalLM",
     .metaRotary = MetaRotary::Halves,
     .qkNorm = QkNorm::EachHead,
     .defaultHeadSize = 128},
    {.modelType = "qwen3_moe",
     .architecture = "Qwen3MoeForCausalLM",
     .metaRotary = MetaRotary::Halves,
     .qkNorm = QkNorm::EachHead,
     .experts = qwenExperts},
    {.modelType = "olmoe",
     .architecture = "OlmoeForCausalLM",
     .qkNorm = QkNorm::AllHeads,
     .experts = {"mlp", "gate_proj", "up_proj", "down_proj", "intermediate_size"}},
    {.modelType = "olmo2", .architecture = "Olmo2ForCausalLM", .qkNorm = QkNorm::AllHeads, .normsFollowBlocks = true},
    {.modelType = "olmo3", .architecture = "Olmo3ForCausalLM", .qkNorm = QkNorm::AllHeads, .normsFollowBlocks = true},
});

const Family& requireFamily(const Value& config, const std::string& where)
{
    const Family* family = familyOf(config["model_type"].text());
    if (family == nullptr) {
        std::vector<std::string> known;
        std::ranges::transform(families, std::back_inserter(known),
                               [](const Family& one) { return std::string(one.modelType); });
        throw Error(
            ErrorKind::Invalid, where,
            fmt::format("no layout is known for the model type '{}'", config["model_type"].display(60)),
            fmt::format("the known ones are {}; for another, try --like or --rename", listOf(known, known.size())));
    }
    return *family;
}

std::uint64_t sizeIn(const Value& config, std::string_view field, const std::string& where, std::uint64_t fallback = 0)
{
    // The product of any three then fits in 64 bits.
    constexpr std::uint64_t largest = 1 << 21;
    const std::uint64_t size = config[field].isNone() ? fallback : config[field].unsignedInteger().value_or(0);
    if (size == 0 || size > largest) {
        throw Error(ErrorKind::Invalid, where, fmt::format("the config gives no usable {}", field),
                    "correct config.json");
    }
    return size;
}

} // namespace

const Family* familyOf(std::string_view modelType)
{
    const auto* found = std::ranges::find(families, modelType, &Family::modelType);
    return found != families.end() ? found : nullptr;
}

Model::Model(const Value& config, const std::string& where)
    : family(&requireFamily(config, where)), layers(sizeIn(config, "num_hidden_layers", where)),
      hidden(sizeIn(config, "hidden_size", where)), heads(sizeIn(config, "num_attention_heads", where)),
      keyHeads(sizeIn(config, "num_key_value_heads", where, heads)),
      headSize(
          sizeIn(config, "head_dim", where, family->defaultHeadSize > 0 ? family->defaultHeadSize : hidden / heads)),
      vocabulary(sizeIn(config, "vocab_size", where)), isTied(config["tie_word_embeddings"].isTrue()), m_config(config),
      m_width(sizeIn(config, "intermediate_size", where))
{
    if (!family->experts.module.empty()) {
        experts = sizeIn(config, config["num_local_experts"].isNone() ? "num_experts" : "num_local_experts", where);
        m_expertWidth = sizeIn(config, family->experts.widthField, where);
    }
    if (heads % keyHeads != 0) {
        throw Error(ErrorKind::Invalid, where, fmt::format("{} heads cannot share {} key/value heads", heads, keyHeads),
                    "correct config.json");
    }
}

std::string Model::keyOf(const Place& place) const
{
    const ExpertNames& names = family->experts;
    const auto inLayer = [&](std::string_view module) {
        return fmt::format("model.layers.{}.{}", place.layer, module);
    };
    const auto ofExpert = [&](std::string_view name) {
        return inLayer(fmt::format("{}.experts.{}.{}", names.module, place.expert, name));
    };
    const bool after = family->normsFollowBlocks;
    const auto moduleKey = [&]() -> std::string {
        switch (place.slot) {
        case Slot::None:
        case Slot::Embedding:
            return "model.embed_tokens";
        case Slot::FinalNorm:
            return "model.norm";
        case Slot::Head:
            return "lm_head";
        case Slot::AttentionNorm:
            return inLayer(after ? "post_attention_layernorm" : "input_layernorm");
        case Slot::MlpNorm:
            return inLayer(after ? "post_feedforward_layernorm" : "post_attention_layernorm");
        case Slot::Query:
            return inLayer("self_attn.q_proj");
        case Slot::Key:
            return inLayer("self_attn.k_proj");
        case Slot::Value:
            return inLayer("self_attn.v_proj");
        case Slot::Output:
            return inLayer("self_attn.o_proj");
        case Slot::QueryNorm:
            return inLayer("self_attn.q_norm");
        case Slot::KeyNorm:
            return inLayer("self_attn.k_norm");
        case Slot::Gate:
            return inLayer("mlp.gate_proj");
        case Slot::Up:
            return inLayer("mlp.up_proj");
        case Slot::Down:
            return inLayer("mlp.down_proj");
        case Slot::Router:
            return inLayer(joinKey(names.module, "gate"));
        case Slot::ExpertGate:
            return ofExpert(names.gate);
        case Slot::ExpertUp:
            return ofExpert(names.up);
        default:
            return ofExpert(names.down);
        }
    };
    return moduleKey() + (place.isBias ? ".bias" : ".weight");
}

bool Model::hasExperts(std::uint64_t layer) const
{
    const std::uint64_t step =
        std::max<std::uint64_t>(m_config["decoder_sparse_step"].unsignedInteger().value_or(1), 1);
    const std::span<const Value> dense = m_config["mlp_only_layers"].items();
    return experts > 0 && (layer + 1) % step == 0 && std::ranges::find(dense, Value(layer)) == dense.end();
}

bool Model::hasBias(Slot slot) const
{
    if (slot >= Slot::Query && slot <= Slot::Output) {
        return family->hasQkvBias ? slot != Slot::Output : m_config["attention_bias"].isTrue();
    }
    return slot >= Slot::Gate && slot <= Slot::Down && m_config["mlp_bias"].isTrue();
}

std::optional<Shape> Model::weightShapeOf(const Place& place) const
{
    const auto when = [](bool exists, Shape shape) { return exists ? std::optional(std::move(shape)) : std::nullopt; };
    const bool isSparse = hasExperts(place.layer);
    const bool isExpert = isSparse && place.expert < experts;
    const bool normsAllHeads = family->qkNorm == QkNorm::AllHeads;
    switch (place.slot) {
    case Slot::Embedding:
    case Slot::Head:
        return Shape{vocabulary, hidden};
    case Slot::FinalNorm:
    case Slot::AttentionNorm:
    case Slot::MlpNorm:
        return Shape{hidden};
    case Slot::Query:
        return Shape{heads * headSize, hidden};
    case Slot::Key:
    case Slot::Value:
        return Shape{keyHeads * headSize, hidden};
    case Slot::Output:
        return Shape{hidden, heads * headSize};
    case Slot::QueryNorm:
        return when(family->qkNorm != QkNorm::None, {(normsAllHeads ? heads : 1) * headSize});
    case Slot::KeyNorm:
        return when(family->qkNorm != QkNorm::None, {(normsAllHeads ? keyHeads : 1) * headSize});
    case Slot::Gate:
    case Slot::Up:
        return when(!isSparse, {m_width, hidden});
    case Slot::Down:
        return when(!isSparse, {hidden, m_width});
    case Slot::Router:
        return when(isSparse, {experts, hidden});
    case Slot::ExpertGate:
    case Slot::ExpertUp:
        return when(isExpert, {m_expertWidth, hidden});
    case Slot::ExpertDown:
        return when(isExpert, {hidden, m_expertWidth});
    default:
        return std::nullopt;
    }
}

std::optional<Shape> Model::shapeOf(const Place& place) const
{
    std::optional<Shape> shape = place.layer < layers ? weightShapeOf(place) : std::nullopt;
    if (!shape || !place.isBias) {
        return shape;
    }
    return hasBias(place.slot) ? std::optional(Shape{shape->front()}) : std::nullopt;
}

void Model::forEachPlace(const std::function<void(const Place&)>& visit) const
{
    const auto visitSlots = [&](Slot first, Slot last, std::uint64_t layer, std::uint64_t expert) {
        for (auto slot = static_cast<int>(first); slot <= static_cast<int>(last); ++slot) {
            for (const bool isBias : {false, true}) {
                if (const Place place{static_cast<Slot>(slot), layer, expert, isBias}; shapeOf(place)) {
                    visit(place);
                }
            }
        }
    };
    visit({Slot::Embedding});
    for (std::uint64_t layer = 0; layer < layers; ++layer) {
        visitSlots(Slot::AttentionNorm, Slot::Router, layer, 0);
        for (std::uint64_t expert = 0; expert < experts; ++expert) {
            visitSlots(Slot::ExpertGate, Slot::ExpertDown, layer, expert);
        }
    }
    visitSlots(Slot::FinalNorm, isTied ? Slot::FinalNorm : Slot::Head, 0, 0);
}

Value configOf(const Checkpoint& checkpoint)
{
    return sideFileOf(checkpoint, "config");
}

} // namespace wscope::layouts
