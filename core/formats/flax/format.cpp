#include "core/formats/flax/flax.h"

namespace wscope::flax {
namespace {

bool recognises(const Candidate& candidate)
{
    return startsWithMap(candidate.head()) ||
           (candidate.name().ends_with(".msgpack") && startsWithSequence(candidate.head()));
}

void read(const Candidate& candidate, CheckpointBuilder& builder)
{
    builder.describe("Flax msgpack");
    forEachLeaf(readTree(candidate.file()), {},
                [&](const TreePath& path, const Node& leaf) { addLeaf(path, leaf, builder); });
}

} // namespace

bool startsWithMap(std::string_view head)
{
    const auto byteAt = [&](std::size_t i) { return i < head.size() ? static_cast<std::uint8_t>(head[i]) : 0; };
    const auto isTextAt = [&](std::size_t i) { return (byteAt(i) > 0xA0 && byteAt(i) <= 0xBF) || byteAt(i) == 0xD9; };
    return (byteAt(0) > 0x80 && byteAt(0) <= 0x8F && isTextAt(1)) || (byteAt(0) == 0xDE && isTextAt(3)) ||
           (byteAt(0) == 0xDF && isTextAt(5));
}

bool startsWithSequence(std::string_view head)
{
    const int first = head.empty() ? 0 : static_cast<std::uint8_t>(head.front());
    return (first > 0x90 && first <= 0x9F) || (first >= 0xC7 && first <= 0xC9) || (first >= 0xD4 && first <= 0xD8) ||
           first == 0xDC || first == 0xDD;
}

void forEachLeaf(const Node& node, const TreePath& path, const std::function<void(const TreePath&, const Node&)>& visit)
{
    if (!node.isContainer) {
        visit(path, node);
    }
    for (const Node& child : node.children) {
        forEachLeaf(child, path.child(child.name, child.kind), visit);
    }
}

void addLeaf(const TreePath& path, const Node& leaf, CheckpointBuilder& builder)
{
    if (leaf.array) {
        addTensorAt(path, leaf.array, builder);
    } else {
        addValueAt(path, leaf.value, builder);
    }
}

Format descriptor()
{
    return {
        .name = "flax",
        .extensions = {".msgpack"},
        .abilities = {.sortsKeys = true},
        .fileReader = {recognises, read},
    };
}

} // namespace wscope::flax
