#pragma once

#include "core/checkpoint/key.h"

#include <map>
#include <optional>

namespace wscope {

/// Rebuilds the containers behind dotted keys. It points into the keys, which must outlive it.
class KeyTree {
public:
    enum class Form { Leaf, Dict, List, Tuple };

    struct Child {
        KeyPart part;
        std::size_t node;
    };

    struct Node {
        std::optional<std::size_t> leaf; // the number given to add()
        std::vector<Child> children;
    };

    static constexpr std::size_t root = 0;

    /// Where edits have left a leaf in a container's place, the rest of the key stays flat. False if the place of
    /// the leaf itself is taken.
    bool add(std::string_view key, const Nesting& nesting, std::size_t leaf);

    const Node& operator[](std::size_t node) const { return m_nodes[node]; }
    Form formOf(std::size_t node) const;
    /// A list's or tuple's nodes by position, with nothing where an item has been removed.
    std::vector<std::optional<std::size_t>> itemsOf(std::size_t node) const;

private:
    std::size_t addChild(std::size_t parent, KeyPart part);

    std::vector<Node> m_nodes{1};
    std::map<std::pair<std::size_t, std::string_view>, std::size_t> m_childByName;
};

} // namespace wscope
