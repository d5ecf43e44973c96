#pragma once

#include "core/training/parameters.h"

#include <deque>
#include <map>

namespace wscope::checks {

/// A numbered list of modules at any depth of the keys: layers, the blocks of a stage, or one layer's experts.
struct Stack {
    struct Member {
        std::string_view role; // what follows the number
        std::size_t tensor = 0;
    };
    /// Sorted by role. A layer's experts stand in it once for each of their roles, as "mlp.experts.*.w1.weight".
    using Layer = std::vector<Member>;

    std::string_view prefix; // all that comes before the number: "model.layers."
    std::map<std::uint64_t, Layer> layers;
    /// The config counts these layers, so they are meant to be alike. Any beyond its count are left out, as those
    /// for multi-token prediction are built differently.
    bool isDeclared = false;
    bool isOfExperts = false;

    std::string nameOf(std::uint64_t layer) const;
    std::string keyOf(std::uint64_t layer, std::string_view role) const;
    bool isEdge(std::uint64_t layer) const { return layer == layers.begin()->first || layer == layers.rbegin()->first; }
};

/// The model's weights, arranged by their logical keys. It points into the checkpoint.
class Structure {
public:
    Structure(const Checkpoint& checkpoint, const ParameterLinks& links);
    Structure(const Structure&) = delete;
    Structure& operator=(const Structure&) = delete;

    /// In the order of their prefixes, so a stack comes before those inside its layers.
    std::vector<Stack> stacks;
    /// The weights with no number in their key.
    std::vector<std::size_t> outside;
    /// By tensor, its logical key; empty unless it is a weight.
    std::vector<std::string_view> keys;

private:
    std::deque<std::string> m_madeKeys;
};

const Stack::Member* findRole(const Stack::Layer& layer, std::string_view role);

/// The layers of a stack that have the same roles, the largest group first.
std::vector<std::vector<std::uint64_t>> kindsOfLayers(const Stack& stack);

} // namespace wscope::checks
