#include "core/checkpoint/key_tree.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

namespace wscope {

std::size_t KeyTree::addChild(std::size_t parent, KeyPart part)
{
    const auto [place, isNew] = m_childByName.try_emplace({parent, part.text}, m_nodes.size());
    if (isNew) {
        m_nodes[parent].children.push_back({part, m_nodes.size()});
        m_nodes.emplace_back();
    }
    return place->second;
}

bool KeyTree::add(std::string_view key, const Nesting& nesting, std::size_t leaf)
{
    const std::vector<KeyPart> parts = partsOf(key, nesting);
    std::size_t node = root;
    for (const KeyPart& part : parts) {
        const std::size_t child = addChild(node, part);
        if (m_nodes[child].leaf && &part != &parts.back()) {
            node = addChild(node, {StepKind::TextKey, key.substr(part.text.data() - key.data())});
            break;
        }
        node = child;
    }
    const bool isFree = !m_nodes[node].leaf && m_nodes[node].children.empty();
    if (isFree) {
        m_nodes[node].leaf = leaf;
    }
    return isFree;
}

KeyTree::Form KeyTree::formOf(std::size_t node) const
{
    const std::vector<Child>& children = m_nodes[node].children;
    if (children.empty()) {
        return m_nodes[node].leaf ? Form::Leaf : Form::Dict;
    }
    // A renamed position could ask for a list of any length.
    const auto longest = static_cast<std::int64_t>(children.size()) + 100'000;
    const StepKind kind = children.front().part.kind;
    for (const Child& child : children) {
        if (child.part.kind != kind || !isDigits(child.part.text) ||
            parseInteger(child.part.text).value_or(longest) >= longest) {
            return Form::Dict;
        }
    }
    return kind == StepKind::ListItem ? Form::List : kind == StepKind::TupleItem ? Form::Tuple : Form::Dict;
}

std::vector<std::optional<std::size_t>> KeyTree::itemsOf(std::size_t node) const
{
    std::vector<std::optional<std::size_t>> items;
    for (const Child& child : m_nodes[node].children) {
        const auto position = static_cast<std::size_t>(*parseInteger(child.part.text));
        items.resize(std::max(items.size(), position + 1));
        items[position] = child.node;
    }
    return items;
}

} // namespace wscope
