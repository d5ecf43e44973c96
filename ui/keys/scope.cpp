#include "ui/keys/scope.h"
#include "core/checkpoint/encoding.h"

namespace wscope::ui {

bool Scope::isWhole() const
{
    return std::ranges::count(nodes, KeyTree::root) > 0;
}

bool Scope::isFiltered() const
{
    return tree && tree->entryCount() < snapshot->order.size();
}

std::optional<std::string> Scope::group() const
{
    if (isWhole()) {
        return "";
    }
    if (nodes.size() != 1 || (*tree)[nodes.front()].kind != KeyTree::Kind::Group) {
        return std::nullopt;
    }
    // In a folded tree, a group's key may be a role that no real key starts with.
    const std::string_view key = (*tree)[nodes.front()].key;
    return isUnder(tree->entriesOf(nodes.front()).front().key, key) ? std::optional<std::string>(key) : std::nullopt;
}

std::optional<std::uint32_t> Scope::tensor() const
{
    if (nodes.size() != 1 || (*tree)[nodes.front()].kind != KeyTree::Kind::Leaf) {
        return std::nullopt;
    }
    const std::uint32_t item = tree->itemOf(nodes.front());
    return snapshot->isTensor(item) ? std::optional(item) : std::nullopt;
}

std::vector<std::string> Scope::keys() const
{
    const bool filtered = isFiltered();
    std::vector<std::string> keys;
    if (isWhole() && !filtered) {
        return keys;
    }
    for (const KeyTree::NodeId node : isWhole() ? std::vector{KeyTree::root} : nodes) {
        if (const auto whole = Scope{snapshot, tree, {node}}.group(); whole && !filtered) {
            keys.push_back(*whole);
        } else {
            for (const KeyTree::Entry& entry : tree->entriesOf(node)) {
                keys.emplace_back(entry.key);
            }
        }
    }
    return keys;
}

std::vector<std::uint32_t> Scope::items() const
{
    std::vector<bool> chosen(snapshot->checkpoint->tensors.size() + snapshot->checkpoint->values.size());
    for (const KeyTree::NodeId node : nodes) {
        for (const KeyTree::Entry& entry : tree->entriesOf(node)) {
            chosen[entry.item] = true;
        }
    }
    const EncodingGroups groups(*snapshot->checkpoint);
    for (std::uint32_t item = 0; snapshot->isTensor(item); ++item) {
        const Tensor& member = snapshot->tensor(item);
        if (const std::optional<std::size_t> weight = member.isCompanion ? groups.of(member).weight : std::nullopt) {
            chosen[item] = chosen[item] || chosen[*weight];
        }
    }
    std::vector<std::uint32_t> items;
    std::ranges::copy_if(snapshot->order, std::back_inserter(items), [&](std::uint32_t item) { return chosen[item]; });
    return items;
}

std::vector<std::uint32_t> Scope::tensors() const
{
    std::vector<std::uint32_t> found = items();
    std::erase_if(found, [this](std::uint32_t item) { return !snapshot->isTensor(item); });
    return found;
}

} // namespace wscope::ui
