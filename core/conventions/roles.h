#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wscope {

/// The key with "*" for each part that is a number: "model.layers.*.mlp.up_proj.weight".
std::string roleOf(std::string_view key);

/// The same for finding a tensor's peers. A module's place in a short sequence inside its layer stays a number, as in
/// "blocks.*.mlp.2.weight", and "expert_3" counts as a number.
std::string peerRoleOf(std::string_view key);

/// A key cut at its first numbered part.
struct LayerKey {
    std::string_view stack;
    std::uint64_t layer = 0;
    std::string_view rest;
};

std::optional<LayerKey> layerKeyOf(std::string_view key);

/// True for the usual names of a list of layers, such as "model.layers" and "blk".
bool namesLayers(std::string_view stack);
/// True for a list of routed experts.
bool namesExperts(std::string_view stack);

/// The module that ends a stack of layers which have this role: "norm" for "input_layernorm.weight". Such layers
/// normalise their inputs, so their stack's output is of no use without it.
std::optional<std::string_view> finalNormAfter(std::string_view role);

/// The roles that a layer must have if it has this one: "mlp.up_proj.weight" for "mlp.gate_proj.weight".
std::vector<std::string> rolesImpliedBy(std::string_view role);

/// One stack of repeated layers, such as "model.layers" or "encoder.block": layers down, roles across.
struct LayerStack {
    std::string prefix;
    std::vector<std::uint64_t> layers; // ascending
    std::vector<std::string> roles;    // what follows the layer's number: "mlp.experts.*.up.weight"
    /// cells[layer * roles.size() + role] holds positions in `keys`: none, one, or one for each expert.
    std::vector<std::vector<std::uint32_t>> cells;
};

/// Groups keys by their first numbered part, the stack with the most keys first. Stacks of one layer are left out.
std::vector<LayerStack> layerStacksOf(std::span<const std::string_view> keys);

} // namespace wscope
