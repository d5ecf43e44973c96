#pragma once

#include "core/base/job.h"

#include <deque>
#include <memory>
#include <ranges>
#include <span>
#include <unordered_map>
#include <vector>

namespace wscope::ui {

/// Dotted keys as a tree. It is built in a job and never changes. A chain of only children is one row, and a very
/// long list of siblings is split into runs, so that expanding a row never costs more than a frame.
class KeyTree {
public:
    using NodeId = std::uint32_t;
    static constexpr NodeId root = 0;

    struct Entry {
        std::string_view key;
        std::uint32_t item = 0; // whatever the caller numbers
    };

    /// What a quantized weight's row stands for beside its logical key.
    struct Stored {
        std::string_view key;
        std::vector<Entry> companions; // rows beneath it, which no group counts among its entries
    };

    /// Entries in natural order of their keys. With a label, they get a top-level row of their own.
    struct Section {
        std::string label;
        std::vector<Entry> entries;
        std::unordered_map<std::uint32_t, Stored> quantized; // by item
    };

    enum class Kind : std::uint8_t {
        Leaf,
        Group,
        Folded,  // keys that differ only in their numbers
        Heading, // a section or a run of siblings, which has no key of its own
    };

    struct Node {
        std::string_view key;
        std::string_view name;
        Kind kind = Kind::Group;
        NodeId parent = root;
        NodeId firstChild = root;
        std::uint32_t childCount = 0;
        std::uint32_t firstEntry = 0;
        std::uint32_t entryCount = 0;
    };

    /// `owner` keeps the text of the keys alive. With `fold`, repeated layers and experts share a row.
    KeyTree(std::vector<Section> sections, std::shared_ptr<const void> owner, bool fold, const Job& job = {});
    KeyTree(const KeyTree&) = delete; // Its nodes point into its own texts.
    KeyTree& operator=(const KeyTree&) = delete;

    const Node& operator[](NodeId node) const { return m_nodes[node]; }
    std::size_t size() const { return m_nodes.size(); }
    /// With the companions.
    std::size_t entryCount() const { return m_entries.size(); }
    std::span<const Entry> entriesOf(NodeId node) const;
    std::uint32_t itemOf(NodeId leaf) const { return m_entries[m_nodes[leaf].firstEntry].item; }
    /// The leaf or group with this key, or the row that a group was merged into.
    std::optional<NodeId> find(std::string_view key) const;
    /// The leaf of the entry at a position in entriesOf(root).
    NodeId leafAt(std::uint32_t position) const;

    /// For each node, the sum of what `ofItem` gives for the items under it, companions included.
    template <typename T, typename OfItem>
    std::vector<T> rollUp(OfItem ofItem) const
    {
        std::vector<T> totals(m_nodes.size());
        for (auto node = static_cast<NodeId>(m_nodes.size() - 1); node != root; --node) {
            if (m_nodes[node].kind == Kind::Leaf) {
                totals[node] += ofItem(itemOf(node));
            }
            totals[m_nodes[node].parent] += totals[node];
        }
        return totals;
    }

private:
    std::string_view keep(std::string text);
    void append(std::vector<Entry> entries, bool fold);
    std::vector<Node> childrenOf(std::uint32_t first, std::uint32_t count, std::size_t prefixLength) const;
    std::vector<Node> membersOf(const Node& folded) const;
    void attach(NodeId parent, std::span<const Node> children, const Job& job);
    void attachRuns(NodeId parent, std::span<const Node> children, const Job& job);
    void attachCompanions(const std::unordered_map<std::uint32_t, Stored>& stored);
    NodeId place(NodeId parent, std::span<const Node> children);
    std::optional<NodeId> findUnder(NodeId parent, std::string_view key) const;

    std::shared_ptr<const void> m_owner;
    std::deque<std::string> m_texts;
    std::unordered_map<std::string_view, NodeId> m_byStoredKey; // of quantized weights and their companions
    std::vector<Entry> m_entries;
    std::vector<std::string_view> m_paths; // by entry: its key, or its role if the tree is folded
    std::vector<Node> m_nodes;             // children come after their parent, side by side
};

using KeyTreePtr = std::shared_ptr<const KeyTree>;

} // namespace wscope::ui
