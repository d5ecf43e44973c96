#include "core/containers/pickle_arena.h"
#include "core/io/decoded_bytes.h"

#include <algorithm>
#include <bit>

namespace wscope::pickle {
namespace {

using Form = Arena::Form;

bool isSmallInteger(Ref ref)
{
    return (ref & Arena::smallIntegerBit) != 0;
}

std::uint64_t bitsOf(const Arena::Cell& cell)
{
    return std::uint64_t{cell.second} << 32U | cell.first;
}

bool hasText(Kind kind)
{
    return kind == Kind::Text || kind == Kind::Bytes || kind == Kind::BigInteger || kind == Kind::Global;
}

bool liesInFile(const Arena::Cell& cell)
{
    return cell.form == Form::InFile || cell.form == Form::Latin1Text;
}

Node slotOf(const Arena* arena, Ref owner, std::size_t index)
{
    return {arena, arena->slots[arena->cells[owner].first + index]};
}

Node lookUp(Node dict, std::string_view name)
{
    for (std::size_t i = dict.kind() == Kind::Dict ? dict.size() : 0; i-- > 0;) {
        if (dict.key(i).text() == name) {
            return dict.value(i);
        }
    }
    return {};
}

} // namespace

Kind Node::kind() const
{
    if (m_id == Arena::none) {
        return Kind::None;
    }
    return isSmallInteger(m_id) ? Kind::Integer : m_arena->cells[m_id].kind;
}

bool Node::isTrue() const
{
    return m_id == Arena::trueValue || integer().value_or(0) != 0;
}

std::optional<std::int64_t> Node::integer() const
{
    if (isSmallInteger(m_id)) {
        return m_id & ~Arena::smallIntegerBit;
    }
    return kind() == Kind::Integer ? std::optional<std::int64_t>(bitsOf(m_arena->cells[m_id])) : std::nullopt;
}

std::optional<std::uint64_t> Node::count() const
{
    const std::int64_t value = integer().value_or(-1);
    return value >= 0 ? std::optional<std::uint64_t>(value) : std::nullopt;
}

std::optional<double> Node::number() const
{
    if (kind() == Kind::Float) {
        return std::bit_cast<double>(bitsOf(m_arena->cells[m_id]));
    }
    return integer() ? std::optional(static_cast<double>(*integer())) : std::nullopt;
}

std::optional<std::vector<std::uint64_t>> Node::counts() const
{
    if (!isSequence()) {
        return std::nullopt;
    }
    std::vector<std::uint64_t> all(size());
    for (std::size_t i = 0; i < all.size(); ++i) {
        const std::optional<std::uint64_t> one = slotOf(m_arena, m_id, i).count();
        if (!one) {
            return std::nullopt;
        }
        all[i] = *one;
    }
    return all;
}

std::string_view Node::text() const
{
    if (!hasText(kind()) || liesInFile(m_arena->cells[m_id])) {
        return {};
    }
    const Arena::Cell& cell = m_arena->cells[m_id];
    return {m_arena->pool.data() + cell.first, cell.second};
}

std::uint64_t Node::storedSize() const
{
    return hasText(kind()) && liesInFile(m_arena->cells[m_id]) ? m_arena->fileRanges[m_arena->cells[m_id].first].size
                                                               : text().size();
}

std::string Node::content() const
{
    if (storedSize() == text().size()) {
        return std::string(text());
    }
    const ByteSourcePtr source = bytes();
    return readString(*source, 0, source->size());
}

ByteSourcePtr Node::bytes(std::optional<std::uint64_t> expectedSize) const
{
    if (storedSize() == text().size()) {
        return bytesInMemory(m_arena != nullptr ? m_arena->source->name() : "", std::string(text()));
    }
    const Arena::Cell& cell = m_arena->cells[m_id];
    const Arena::FileRange range = m_arena->fileRanges[cell.first];
    ByteSourcePtr stored = sliceOf(m_arena->source, range.offset, range.size);
    if (cell.form != Form::Latin1Text) {
        return stored;
    }
    const bool plausible = expectedSize && *expectedSize <= range.size && *expectedSize >= range.size / 2;
    return decodedBytes(std::move(stored), StreamCoding::Latin1AsUtf8, plausible ? expectedSize : std::nullopt);
}

std::size_t Node::size() const
{
    if (isSequence()) {
        return m_arena->cells[m_id].second;
    }
    return kind() == Kind::Dict ? m_arena->cells[m_id].second / 2 : 0;
}

Node Node::item(std::size_t index) const
{
    return isSequence() && index < m_arena->cells[m_id].second ? slotOf(m_arena, m_id, index) : Node();
}

Node Node::key(std::size_t index) const
{
    return kind() == Kind::Dict && index < size() ? slotOf(m_arena, m_id, 2 * index) : Node();
}

Node Node::value(std::size_t index) const
{
    return kind() == Kind::Dict && index < size() ? slotOf(m_arena, m_id, 2 * index + 1) : Node();
}

Node Node::operator[](std::string_view name) const
{
    if (kind() != Kind::Object) {
        return lookUp(*this, name);
    }
    for (const Node dict : {state(), state().item(0), state().item(1), contents()}) {
        if (const Node found = lookUp(dict, name); !found.isNone()) {
            return found;
        }
    }
    return {};
}

std::string_view Node::name() const
{
    const Node callable = kind() == Kind::Object ? slotOf(m_arena, m_id, 0) : *this;
    return callable.kind() == Kind::Global ? callable.text() : std::string_view();
}

std::string_view Node::shortName() const
{
    const std::string_view full = name();
    return full.substr(full.rfind('.') + 1);
}

Node Node::arguments() const
{
    return kind() == Kind::Object || kind() == Kind::Persistent ? slotOf(m_arena, m_id, 1) : Node();
}

Node Node::state() const
{
    return kind() == Kind::Object ? slotOf(m_arena, m_id, 2) : Node();
}

Node Node::contents() const
{
    return kind() == Kind::Object ? Node(m_arena, m_arena->cells[m_id].second) : Node();
}

std::vector<std::pair<Node, Node>> attributesIn(Node state)
{
    std::vector<std::pair<Node, Node>> attributes;
    const auto isDictOrNone = [](Node node) { return node.kind() == Kind::Dict || node.isNone(); };
    const bool split =
        state.kind() == Kind::Tuple && state.size() == 2 && isDictOrNone(state.item(0)) && isDictOrNone(state.item(1));
    for (const Node dict : {split ? state.item(0) : state, split ? state.item(1) : Node()}) {
        for (std::size_t i = 0; dict.kind() == Kind::Dict && i < dict.size(); ++i) {
            attributes.emplace_back(dict.key(i), dict.value(i));
        }
    }
    return attributes;
}

Node attributeIn(Node state, std::string_view name)
{
    const auto attributes = attributesIn(state);
    const auto found = std::ranges::find(attributes, name, [](const auto& entry) { return entry.first.text(); });
    return found == attributes.end() ? Node() : found->second;
}

} // namespace wscope::pickle
