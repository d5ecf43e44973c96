#pragma once

#include "core/formats/format.h"
#include "core/formats/opening/tree_path.h"

/// The MessagePack files of flax.serialization, which older releases of Orbax also write.
namespace wscope::flax {

/// A container, an array or a plain value.
struct Node {
    bool isContainer = false;
    StepKind kind = StepKind::TextKey; // of its place in its parent
    std::string name;
    std::vector<Node> children;
    SourcePtr array;
    Value value;

    const Node* find(std::string_view childName) const;
};

/// Skips over the elements of arrays, and joins those that were saved in chunks.
Node readTree(const ByteSourcePtr& file);
/// Visits each array and plain value.
void forEachLeaf(const Node& node, const TreePath& path,
                 const std::function<void(const TreePath&, const Node&)>& visit);
void addLeaf(const TreePath& path, const Node& leaf, CheckpointBuilder& builder);

/// True if the bytes start as a map with text keys does.
bool startsWithMap(std::string_view head);
/// True if they start as a list or an extension does, which says less.
bool startsWithSequence(std::string_view head);

Format descriptor();

} // namespace wscope::flax
