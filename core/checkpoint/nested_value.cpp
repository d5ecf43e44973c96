#include "core/checkpoint/nested_value.h"

#include "core/checkpoint/key_tree.h"

namespace wscope {
namespace {

Value rebuilt(const KeyTree& tree, std::size_t node, const std::vector<PlainValue>& values)
{
    if (tree.formOf(node) == KeyTree::Form::Leaf) {
        return values[*tree[node].leaf].value;
    }
    if (tree.formOf(node) == KeyTree::Form::Dict) {
        Value::Fields fields;
        for (const KeyTree::Child& child : tree[node].children) {
            fields.emplace_back(child.part.text, rebuilt(tree, child.node, values));
        }
        return Value::dict(std::move(fields));
    }
    Value::Items items;
    for (const std::optional<std::size_t> item : tree.itemsOf(node)) {
        items.push_back(item ? rebuilt(tree, *item, values) : Value());
    }
    return Value::list(std::move(items));
}

} // namespace

Value nestedValueOf(std::string_view stem, const std::vector<PlainValue>& values)
{
    KeyTree tree;
    // Empty dicts go last, so that they give way to what has been set inside them.
    for (const bool emptyDicts : {false, true}) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            const PlainValue& value = values[i];
            Nesting nesting = value.nesting;
            if (nesting.empty() && value.key != stem) {
                nesting = {{StepKind::TextKey, static_cast<std::uint32_t>(stem.size())},
                           {StepKind::TextKey, static_cast<std::uint32_t>(value.key.size() - stem.size() - 1)}};
            }
            if ((value.value.isDict() && value.value.fields().empty()) == emptyDicts) {
                tree.add(value.key, nesting, i);
            }
        }
    }
    return rebuilt(tree, KeyTree::root, values)[stem];
}

} // namespace wscope
