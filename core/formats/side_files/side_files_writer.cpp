#include "core/base/json.h"
#include "core/formats/side_files/chat_template.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/writing/key_tree.h"
#include "core/formats/writing/writing.h"

#include <algorithm>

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

Value contentFrom(std::string_view stem, const std::vector<PlainValue>& values)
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

bool isUnchanged(std::string_view stem, const CheckpointFile* file, const std::vector<PlainValue>& values)
{
    const auto same = [](const PlainValue& a, const PlainValue& b) { return a.key == b.key && a.value == b.value; };
    return values.empty() || (file != nullptr && file->bytes &&
                              std::ranges::equal(values, sideValuesOf(stem, readJson(*file->bytes)), same));
}

} // namespace

std::string jsonFileText(const Value& content)
{
    const std::string text = toJson(content, JsonStyle::Python);
    return text.ends_with('\n') ? text : text + '\n';
}

std::vector<FileLayout> layOutSideFiles(const Checkpoint& checkpoint)
{
    std::vector<FileLayout> files;
    for (const std::string_view stem : valueFileStems) {
        std::vector<PlainValue> values;
        std::ranges::copy_if(checkpoint.values, std::back_inserter(values), [&](const PlainValue& value) {
            return value.origin == ValueOrigin::SideFile && isUnder(value.key, stem);
        });
        const std::string name = std::string(stem) + ".json";
        if (!isUnchanged(stem, checkpoint.findFile(name), values)) {
            files.push_back(literalFile(name, jsonFileText(contentFrom(stem, values))));
        }
    }
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.role == FileRole::Side && file.bytes &&
            std::ranges::find(files, file.name, &FileLayout::name) == files.end()) {
            files.push_back({.name = file.name, .size = file.size, .copyOf = file.bytes});
        }
    }
    applyChatTemplate(checkpoint, files);
    return files;
}

} // namespace wscope
