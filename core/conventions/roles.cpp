#include "core/conventions/roles.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/key.h"
#include "core/conventions/key_meaning.h"

#include <algorithm>
#include <array>
#include <map>

namespace wscope {
namespace {

struct Member {
    std::uint32_t key;
    std::uint64_t layer;
    std::uint32_t role;
};

struct Draft {
    std::map<std::string, std::uint32_t> roles; // to the order of first appearance
    std::vector<Member> members;
};

std::optional<LayerStack> stackOf(std::string_view prefix, const Draft& draft)
{
    LayerStack stack{.prefix = std::string(prefix)};
    std::ranges::transform(draft.members, std::back_inserter(stack.layers), &Member::layer);
    std::ranges::sort(stack.layers);
    stack.layers.erase(std::ranges::unique(stack.layers).begin(), stack.layers.end());
    // A list of unlike things is no stack, and its grid would be vast and nearly empty.
    constexpr std::size_t sparsest = 16;
    if (stack.layers.size() < 2 || stack.layers.size() * draft.roles.size() > sparsest * draft.members.size()) {
        return std::nullopt;
    }
    for (const auto& [role, appearance] : draft.roles) {
        stack.roles.push_back(role);
    }
    std::ranges::sort(stack.roles, naturalLess);
    std::vector<std::size_t> columns(stack.roles.size());
    for (std::size_t column = 0; column < columns.size(); ++column) {
        columns[draft.roles.at(stack.roles[column])] = column;
    }
    stack.cells.resize(stack.layers.size() * stack.roles.size());
    for (const Member& member : draft.members) {
        const auto row =
            static_cast<std::size_t>(std::ranges::lower_bound(stack.layers, member.layer) - stack.layers.begin());
        stack.cells[row * stack.roles.size() + columns[member.role]].push_back(member.key);
    }
    return stack;
}

/// Where a key has a number that counts layers, experts or the like.
struct Number {
    std::size_t start;
    std::size_t end;
};

/// Flax and Keras count modules in their names: "layers_3", "Dense_0", "conv2d_1.vars".
bool countsInName(std::string_view stem, std::string_view rest)
{
    const bool isClass = !stem.empty() && stem.front() >= 'A' && stem.front() <= 'Z';
    stem.remove_suffix(stem.ends_with('s') ? 1 : 0);
    return isClass || stem == "layer" || stem.ends_with("block") || stem == "h" || stem == "dense" ||
           rest.starts_with(".vars.");
}

/// The first at or after `from`, which is the start of a part. Only a layer's own number may be inside a name.
std::optional<Number> numberIn(std::string_view key, std::size_t from)
{
    // An ONNX node's output is named after its scope, and is no part of that layer.
    for (std::size_t start = from; start < key.size() && !key.starts_with('/');) {
        const std::size_t end = std::min(key.find_first_of("./", start), key.size());
        const std::string_view part = key.substr(start, end - start);
        const std::string_view before = key.substr(0, start);
        // These count a layer's variables, and the links of optax's chain.
        if (isDigits(part) && !before.ends_with(".vars.") && !before.ends_with("opt_state.")) {
            return Number{start, end};
        }
        const std::size_t bar = from == 0 && end < key.size() ? part.rfind('_') : std::string_view::npos;
        if (bar != std::string_view::npos && isDigits(part.substr(bar + 1)) &&
            (before.ends_with("_.") || countsInName(part.substr(0, bar), key.substr(end)))) {
            return Number{start + bar + 1, end};
        }
        start = end + 1;
    }
    return std::nullopt;
}

} // namespace

std::string roleOf(std::string_view key)
{
    std::string role;
    std::size_t copied = 0;
    for (auto number = numberIn(key, 0); number; number = numberIn(key, copied + 1)) {
        role.append(key.substr(copied, number->start - copied)).append("*");
        copied = number->end;
    }
    return role.append(key.substr(copied));
}

std::string peerRoleOf(std::string_view key)
{
    const std::string_view module = moduleOf(key);
    if (isDigits(lastPart(module)) && layerKeyOf(moduleOf(module)) && !namesExperts(moduleOf(module))) {
        return roleOf(moduleOf(module)).append(key.substr(moduleOf(module).size()));
    }
    return contains(key, ".expert_") ? roleOf(replaceAll(key, ".expert_", ".")) : roleOf(key);
}

std::optional<LayerKey> layerKeyOf(std::string_view key)
{
    const std::optional<Number> number = numberIn(key, 0);
    const auto layer = number ? parseInteger(key.substr(number->start, number->end - number->start)) : std::nullopt;
    if (!layer) {
        return std::nullopt;
    }
    std::string_view stack = key.substr(0, number->start == 0 ? 0 : number->start - 1);
    // TensorFlow's transformers write "layer_._3".
    stack.remove_suffix(stack.ends_with("_.") ? 2 : 0);
    return LayerKey{stack, static_cast<std::uint64_t>(*layer), key.substr(std::min(number->end + 1, key.size()))};
}

bool namesLayers(std::string_view stack)
{
    constexpr auto names =
        std::to_array<std::string_view>({"layers", "layer", "h", "block", "blocks", "blk", "resblocks"});
    return std::ranges::find(names, lastPart(stack)) != names.end();
}

bool namesExperts(std::string_view stack)
{
    return lastPart(stack) == "experts" || lastPart(stack) == "local_experts";
}

std::optional<std::string_view> finalNormAfter(std::string_view role)
{
    constexpr auto finalNorms = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"input_layernorm.weight", "norm"},
        {"post_feedforward_layernorm.weight", "norm"},
        {"attention_norm.weight", "norm"},
        {"ln_1.weight", "ln_f"},
        {"norm_1.weight", "norm_f"},
        {"norm.weight", "norm_f"},
        {"attn_norm.weight", "output_norm"},
        {"layer.0.layer_norm.weight", "final_layer_norm"},
        {"layernorm_before.weight", "layernorm"},
    });
    const auto* found = std::ranges::find(finalNorms, role, [](const auto& row) { return row.first; });
    return found == finalNorms.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> rolesImpliedBy(std::string_view role)
{
    constexpr auto implications = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"mlp.gate_proj", "mlp.up_proj"},
        {"mlp.up_proj", "mlp.down_proj"},
        {"mlp.fc1", "mlp.fc2"},
        {"mlp.fc2", "mlp.fc1"},
        {"mlp.c_fc", "mlp.c_proj"},
        {"self_attn.v_proj", "self_attn.k_proj"},
        {"self_attn.k_proj", "self_attn.q_proj"},
        {"self_attn.k_proj", "self_attn.v_proj"},
        {"ffn_gate", "ffn_up"},
        {"ffn_up", "ffn_down"},
    });
    std::vector<std::string> implied;
    for (const auto& [present, needed] : implications) {
        if (lastPart(role) == "weight" && moduleOf(role) == present) {
            implied.push_back(std::string(needed) + ".weight");
        }
    }
    return implied;
}

std::vector<LayerStack> layerStacksOf(std::span<const std::string_view> keys)
{
    std::map<std::string_view, Draft> drafts;
    for (std::uint32_t i = 0; i < keys.size(); ++i) {
        if (const std::optional<LayerKey> key = layerKeyOf(keys[i])) {
            // Only experts fold into one cell; other numbers, such as T5's sublayers, name distinct roles.
            const std::string role = contains(key->rest, "expert") ? roleOf(key->rest) : std::string(key->rest);
            Draft& draft = drafts[key->stack];
            draft.members.push_back({i, key->layer, draft.roles.try_emplace(role, draft.roles.size()).first->second});
        }
    }
    std::vector<LayerStack> stacks;
    for (const auto& [prefix, draft] : drafts) {
        if (std::optional<LayerStack> stack = stackOf(prefix, draft)) {
            stacks.push_back(std::move(*stack));
        }
    }
    // Optimizer state has more keys than the weights, but is not what people look at first.
    std::ranges::stable_sort(stacks, std::greater(), [&](const LayerStack& stack) {
        return std::pair(!isOptimizerKey(stack.prefix), drafts.at(stack.prefix).members.size());
    });
    return stacks;
}

} // namespace wscope
