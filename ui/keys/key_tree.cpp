#include "ui/keys/key_tree.h"

#include "core/base/text.h"
#include "core/checkpoint/key.h"
#include "core/conventions/roles.h"

#include <unordered_map>

namespace wscope::ui {
namespace {

constexpr std::size_t mostSiblings = 1000;
/// Past this, the rest of a key is one name. It bounds the recursion for a key made of thousands of dots.
constexpr std::size_t longestPrefix = 1000;

/// The length of the whole parts that two keys share, leaving each at least one part of its own.
std::size_t sharedParts(std::string_view a, std::string_view b)
{
    const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
    return a.substr(0, same).rfind('.');
}

} // namespace

KeyTree::KeyTree(std::vector<Section> sections, std::shared_ptr<const void> owner, bool fold, const Job& job)
    : m_owner(std::move(owner)), m_nodes(1)
{
    std::vector<Node> top;
    for (Section& section : sections) {
        const auto first = static_cast<std::uint32_t>(m_entries.size());
        const auto count = static_cast<std::uint32_t>(section.entries.size());
        append(std::move(section.entries), fold);
        if (section.label.empty()) {
            std::ranges::copy(childrenOf(first, count, 0), std::back_inserter(top));
        } else if (count > 0) {
            top.push_back(
                {.name = keep(section.label), .kind = Kind::Heading, .firstEntry = first, .entryCount = count});
        }
    }
    m_nodes[root].entryCount = static_cast<std::uint32_t>(m_entries.size());
    attach(root, top, job);
    for (const Section& section : sections) {
        attachCompanions(section.quantized);
    }
}

std::span<const KeyTree::Entry> KeyTree::entriesOf(NodeId node) const
{
    return std::span(m_entries).subspan(m_nodes[node].firstEntry, m_nodes[node].entryCount);
}

std::optional<KeyTree::NodeId> KeyTree::find(std::string_view key) const
{
    if (key.empty()) {
        return findUnder(root, key).value_or(root);
    }
    if (const auto stored = m_byStoredKey.find(key); stored != m_byStoredKey.end()) {
        return stored->second;
    }
    if (const auto found = findUnder(root, key)) {
        return found;
    }
    const auto role = findUnder(root, roleOf(key));
    return role && m_nodes[*role].kind == Kind::Folded ? findUnder(*role, key) : std::nullopt;
}

KeyTree::NodeId KeyTree::leafAt(std::uint32_t position) const
{
    NodeId node = root;
    while (m_nodes[node].childCount > 0 && m_nodes[node].kind != Kind::Leaf) {
        node = m_nodes[node].firstChild;
        while (m_nodes[node].firstEntry + m_nodes[node].entryCount <= position) {
            ++node;
        }
    }
    return node;
}

std::string_view KeyTree::keep(std::string text)
{
    return m_texts.emplace_back(std::move(text));
}

void KeyTree::append(std::vector<Entry> entries, bool fold)
{
    if (!fold) {
        std::ranges::transform(entries, std::back_inserter(m_paths), &Entry::key);
        m_entries.insert(m_entries.end(), entries.begin(), entries.end());
        return;
    }
    std::unordered_map<std::string, std::vector<Entry>> byRole;
    for (const Entry& entry : entries) {
        byRole[roleOf(entry.key)].push_back(entry);
    }
    std::vector<std::string_view> roles;
    std::ranges::transform(byRole | std::views::keys, std::back_inserter(roles),
                           [this](const std::string& role) { return keep(role); });
    std::ranges::sort(roles, naturalLess);
    for (const std::string_view role : roles) {
        const std::vector<Entry>& members = byRole[std::string(role)];
        m_paths.insert(m_paths.end(), members.size(), role);
        m_entries.insert(m_entries.end(), members.begin(), members.end());
    }
}

std::vector<KeyTree::Node> KeyTree::childrenOf(std::uint32_t first, std::uint32_t count, std::size_t prefixLength) const
{
    std::vector<Node> children;
    for (std::uint32_t begin = first, end = first; begin < first + count; begin = end) {
        const std::string_view path = m_paths[begin];
        const std::size_t dot = prefixLength < longestPrefix ? path.find('.', prefixLength) : std::string_view::npos;
        const auto belongs = [&](std::string_view other) {
            return dot == std::string_view::npos ? other == path : other.starts_with(path.substr(0, dot + 1));
        };
        while (end < first + count && belongs(m_paths[end])) {
            ++end;
        }
        Node child{.key = path, .kind = Kind::Folded, .firstEntry = begin, .entryCount = end - begin};
        if (child.entryCount == 1) {
            child.kind = Kind::Leaf;
        } else if (m_paths[end - 1] != path) {
            std::size_t length = path.size();
            for (std::uint32_t other = begin + 1; other < end && length > dot; ++other) {
                length = std::min(length, sharedParts(path, m_paths[other]));
            }
            child.kind = Kind::Group;
            child.key = path.substr(0, length);
        }
        child.name = child.key.substr(prefixLength);
        child.key = child.kind == Kind::Leaf ? m_entries[begin].key : child.key;
        children.push_back(child);
    }
    return children;
}

std::vector<KeyTree::Node> KeyTree::membersOf(const Node& folded) const
{
    std::vector<Node> members;
    for (std::uint32_t entry = folded.firstEntry; entry < folded.firstEntry + folded.entryCount; ++entry) {
        const std::string_view key = m_entries[entry].key;
        const std::size_t star = folded.key.find('*');
        const std::string_view name = key.substr(star < key.size() ? star : 0);
        members.push_back({.key = key, .name = name, .kind = Kind::Leaf, .firstEntry = entry, .entryCount = 1});
    }
    return members;
}

void KeyTree::attach(NodeId parent, std::span<const Node> children, const Job& job)
{
    job.throwIfStopped();
    if (children.size() > mostSiblings) {
        attachRuns(parent, children, job);
        return;
    }
    NodeId id = place(parent, children);
    for (const Node& child : children) {
        if (child.kind == Kind::Folded) {
            attach(id, membersOf(child), job);
        } else if (child.kind != Kind::Leaf) {
            const std::size_t prefixLength = child.kind == Kind::Group ? child.key.size() + 1 : 0;
            attach(id, childrenOf(child.firstEntry, child.entryCount, prefixLength), job);
        }
        ++id;
    }
}

void KeyTree::attachRuns(NodeId parent, std::span<const Node> children, const Job& job)
{
    const auto runAt = [&](std::size_t run) {
        const std::size_t first = run * mostSiblings;
        return children.subspan(first, std::min(mostSiblings, children.size() - first));
    };
    std::vector<Node> runs;
    while (runs.size() * mostSiblings < children.size()) {
        const auto run = runAt(runs.size());
        runs.push_back({.name = keep(std::string(run.front().name) + " … " + std::string(run.back().name)),
                        .kind = Kind::Heading,
                        .firstEntry = run.front().firstEntry,
                        .entryCount = run.back().firstEntry + run.back().entryCount - run.front().firstEntry});
    }
    const NodeId first = place(parent, runs);
    for (NodeId run = 0; run < runs.size(); ++run) {
        attach(first + run, runAt(run), job);
    }
}

void KeyTree::attachCompanions(const std::unordered_map<std::uint32_t, Stored>& stored)
{
    const auto count = static_cast<NodeId>(stored.empty() ? 0 : m_nodes.size());
    for (NodeId node = 0; node < count; ++node) {
        const auto found = m_nodes[node].kind == Kind::Leaf ? stored.find(itemOf(node)) : stored.end();
        if (found == stored.end()) {
            continue;
        }
        m_byStoredKey.emplace(found->second.key, node);
        const std::size_t module = m_nodes[node].key.size() - lastPart(m_nodes[node].key).size();
        std::vector<Node> children;
        for (const Entry& companion : found->second.companions) {
            m_byStoredKey.emplace(companion.key, static_cast<NodeId>(m_nodes.size() + children.size()));
            const bool isBeside = companion.key.starts_with(m_nodes[node].key.substr(0, module));
            children.push_back({.key = companion.key,
                                .name = companion.key.substr(isBeside ? module : 0),
                                .kind = Kind::Leaf,
                                .firstEntry = static_cast<std::uint32_t>(m_entries.size()),
                                .entryCount = 1});
            m_entries.push_back(companion);
        }
        place(node, children);
    }
}

KeyTree::NodeId KeyTree::place(NodeId parent, std::span<const Node> children)
{
    const auto first = static_cast<NodeId>(m_nodes.size());
    m_nodes[parent].firstChild = first;
    m_nodes[parent].childCount = static_cast<std::uint32_t>(children.size());
    for (const Node& child : children) {
        m_nodes.emplace_back(child).parent = parent;
    }
    return first;
}

std::optional<KeyTree::NodeId> KeyTree::findUnder(NodeId parent, std::string_view key) const
{
    for (NodeId id = m_nodes[parent].firstChild; id < m_nodes[parent].firstChild + m_nodes[parent].childCount; ++id) {
        const Node& node = m_nodes[id];
        if (node.kind != Kind::Heading && (key.empty() ? node.key.empty() : isUnder(node.key, key))) {
            return id;
        }
        if (node.kind == Kind::Heading || (node.kind == Kind::Group && isUnder(key, node.key))) {
            if (const auto found = findUnder(id, key)) {
                return found;
            }
        }
    }
    return std::nullopt;
}

} // namespace wscope::ui
