#pragma once

#include "core/io/byte_source.h"

#include <optional>
#include <string_view>
#include <vector>

/// A pickle as inert data. Nothing is imported and nothing is called: a call is a node that records it.
namespace wscope::pickle {

enum class Kind : std::uint8_t {
    None,
    Bool,
    Integer,
    BigInteger, // text() holds its decimal digits
    Float,
    Text,
    Bytes,
    List,
    Tuple,
    Set,
    Dict,       // OrderedDict, defaultdict and Counter too
    Global,     // a class or function
    Object,     // what calling a global would give
    Persistent, // a reference to something outside the pickle; arguments() is its id
};

class Arena;

/// A handle into a Graph, which must outlive it. The wrong kind reads as empty, and a missing child as None.
class Node {
public:
    Node() = default;
    Node(const Arena* arena, std::uint32_t id) : m_arena(arena), m_id(id) {}

    /// Equal for two references to one object.
    std::uint32_t id() const { return m_id; }
    Kind kind() const;
    bool isNone() const { return kind() == Kind::None; }
    bool isTrue() const;
    bool isSequence() const { return kind() == Kind::List || kind() == Kind::Tuple || kind() == Kind::Set; }

    std::optional<std::int64_t> integer() const;
    std::optional<std::uint64_t> count() const; // an integer that is not negative
    std::optional<double> number() const;
    /// Reads a sequence of counts, such as a shape.
    std::optional<std::vector<std::uint64_t>> counts() const;

    /// Empty for a long text, which stays in the file.
    std::string_view text() const;
    /// Of a text or bytes, however long; at least the size of content().
    std::uint64_t storedSize() const;
    std::string content() const;
    /// The content without loading it. Giving its size saves a pass over what protocol 2 wrote as text.
    ByteSourcePtr bytes(std::optional<std::uint64_t> expectedSize = std::nullopt) const;

    /// Items of a sequence, or entries of a dict.
    std::size_t size() const;
    Node item(std::size_t index) const;
    Node key(std::size_t index) const;
    Node value(std::size_t index) const;
    /// A linear search of a dict, or of an object's attributes and then its entries.
    Node operator[](std::string_view name) const;

    /// "module.name" of a global, or of an object's callable.
    std::string_view name() const;
    /// The last part of name(), for a class that has moved between modules.
    std::string_view shortName() const;
    Node arguments() const;
    /// What BUILD gave an object: usually a dict of attributes.
    Node state() const;
    /// The list or dict of what was put into an object whose class derives from one.
    Node contents() const;

private:
    const Arena* m_arena = nullptr;
    std::uint32_t m_id = 0;
};

class Graph {
public:
    /// Interprets the one pickle that starts at `offset`, in any protocol from 0 to 5.
    explicit Graph(const ByteSourcePtr& source, std::uint64_t offset = 0);

    Node root() const { return {m_arena.get(), m_root}; }
    std::uint64_t endOffset() const { return m_endOffset; }
    /// Every global that it names, each once.
    std::vector<std::string> globals() const;
    /// Every Persistent node, whether or not the root leads to it.
    std::vector<Node> persistentNodes() const;
    /// The number of references in the graph. A walk that takes far more steps is going over shared nodes again.
    std::uint64_t referenceCount() const;

private:
    std::shared_ptr<Arena> m_arena;
    std::uint32_t m_root = 0;
    std::uint64_t m_endOffset = 0;
};

/// The entries of a dict of attributes, which a class with slots splits over a pair of dicts.
std::vector<std::pair<Node, Node>> attributesIn(Node state);
Node attributeIn(Node state, std::string_view name);

} // namespace wscope::pickle
