#include "core/conventions/data_flow.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"

#include <algorithm>
#include <numeric>

namespace wscope {
namespace {

enum class Block { Attention, CrossAttention, FeedForward };
/// Norms come between the other kinds of module, so each place is twice a ModuleKind, or one more.
using Place = std::pair<Block, int>;

constexpr int after(ModuleKind kind)
{
    return 2 * static_cast<int>(kind) + 1;
}

bool hasAny(std::string_view role, std::string_view words)
{
    return std::ranges::any_of(split(words, ' '), [&](std::string_view word) { return contains(role, word); });
}

Place placeOfNorm(std::string_view role, Block attention)
{
    if (hasAny(role, "q_norm k_norm q_layernorm k_layernorm")) {
        return {attention, after(ModuleKind::QueryKeyValue)};
    }
    if (hasAny(role, "attention.output post_attention sa_layer_norm")) {
        return {attention, after(ModuleKind::AttentionOutput)};
    }
    if (hasAny(role, "post_feedforward post_ffw output")) {
        return {Block::FeedForward, after(ModuleKind::Down)};
    }
    const bool isSecond = hasAny(role, "ffn mlp feedforward ln_2 ln2 norm2 final _after layer.1 layer.2");
    return {isSecond ? Block::FeedForward : attention, 0};
}

Place placeOf(const std::string& role)
{
    const std::string lower = toLower(role);
    const ModuleKind kind = meaningOf("layers.0." + replaceAll(role, "*", "0")).module;
    const Block attention = hasAny(lower, "cross encoder_attn encdec") ? Block::CrossAttention : Block::Attention;
    if (kind == ModuleKind::Norm) {
        return placeOfNorm(lower, attention);
    }
    const bool attends =
        kind <= ModuleKind::AttentionOutput || (kind == ModuleKind::Other && hasAny(lower, "attn attention"));
    return {attends ? attention : Block::FeedForward, after(kind) - 1};
}

} // namespace

std::vector<std::size_t> dataFlowOrderOf(std::span<const std::string> roles)
{
    std::vector<Place> places(roles.size());
    std::ranges::transform(roles, places.begin(), placeOf);
    std::vector<std::size_t> order(roles.size());
    std::iota(order.begin(), order.end(), 0);
    // Where no name is known, as in a convolutional network, moving only the norms would mislead.
    const bool isTransformer = std::ranges::any_of(places, [](const Place& place) {
        return place.second % 2 == 0 && place.second > after(ModuleKind::Norm) &&
               place.second < after(ModuleKind::Down);
    });
    if (isTransformer) {
        std::ranges::stable_sort(order, {}, [&](std::size_t role) { return places[role]; });
    }
    return order;
}

} // namespace wscope
