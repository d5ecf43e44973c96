#include "core/checkpoint/nested_value.h"

#include "core/checkpoint/key_tree.h"
#include <map>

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

/// By value, whether it is an empty dict with another value inside it.
std::vector<bool> filledDicts(const std::vector<PlainValue>& values)
{
    std::map<std::string_view, std::size_t> depths;
    for (const PlainValue& value : values) {
        depths.emplace(value.key, value.nesting.size());
    }
    std::vector<bool> filled;
    for (const PlainValue& value : values) {
        const bool isEmptyDict = value.value.isDict() && value.value.fields().empty();
        const auto next = isEmptyDict ? depths.lower_bound(value.key + ".") : depths.end();
        filled.push_back(next != depths.end() && isUnder(next->first, value.key) &&
                         (next->second == 0 || next->second != value.nesting.size()));
    }
    return filled;
}

} // namespace

Value nestedValueOf(std::string_view stem, const std::vector<PlainValue>& values)
{
    KeyTree tree;
    const std::vector<bool> isFilled = filledDicts(values);
    // An empty dict gives way to what has been set inside it. All else keeps its order, which some configs go by.
    for (const bool filled : {false, true}) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            const PlainValue& value = values[i];
            Nesting nesting = value.nesting;
            if (nesting.empty() && value.key != stem) {
                nesting = {{StepKind::TextKey, static_cast<std::uint32_t>(stem.size())},
                           {StepKind::TextKey, static_cast<std::uint32_t>(value.key.size() - stem.size() - 1)}};
            }
            if (isFilled[i] == filled) {
                tree.add(value.key, nesting, i);
            }
        }
    }
    return rebuilt(tree, KeyTree::root, values)[stem];
}

Value sideFileOf(const Checkpoint& checkpoint, std::string_view stem)
{
    std::vector<PlainValue> own;
    std::ranges::copy_if(checkpoint.values, std::back_inserter(own), [&](const PlainValue& value) {
        return value.origin == ValueOrigin::SideFile && isUnder(value.key, stem);
    });
    return own.empty() ? Value() : nestedValueOf(stem, own);
}

} // namespace wscope
