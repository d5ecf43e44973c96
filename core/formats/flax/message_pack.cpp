#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/containers/allowance.h"
#include "core/formats/flax/flax.h"
#include "core/io/byte_reader.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::flax {
namespace {

enum class Extension : std::uint8_t { Array = 1, Complex = 2, Scalar = 3, Tuple = 4 };

class Parser {
public:
    explicit Parser(const ByteSourcePtr& file) : m_file(file), m_reader(*file), m_allowance(file->name()) {}

    Node parse()
    {
        Node root = next(0);
        require(m_reader.remaining() == 0, "more follows its MessagePack tree");
        return root;
    }

private:
    void require(bool isSound, const char* cause) const
    {
        if (!isSound) {
            throw malformed(m_file->name(), cause);
        }
    }

    std::uint64_t bigEndian(std::size_t bytes)
    {
        std::uint64_t number = 0;
        for (const char byte : m_reader.take(bytes)) {
            number = number << 8U | static_cast<std::uint8_t>(byte);
        }
        return number;
    }

    std::int64_t signedNumber(std::size_t bytes)
    {
        const std::size_t spare = 64 - 8 * bytes;
        return static_cast<std::int64_t>(bigEndian(bytes) << spare) >> spare;
    }

    std::string content(std::uint64_t size)
    {
        checkRange(*m_file, m_reader.position(), size);
        m_allowance.spend(size);
        return std::string(m_reader.take(size));
    }

    Node next(std::size_t depth)
    {
        if (depth > limits::nestingDepth) {
            throw pastLimit(m_file->name(), "levels of nesting", limits::nestingDepth);
        }
        m_allowance.spend(2 * sizeof(Node));
        const unsigned code = m_reader.little<std::uint8_t>();
        const auto within = [&](unsigned first, unsigned last) { return code >= first && code <= last; };
        if (within(0x80, 0x8F) || within(0xDE, 0xDF)) {
            return map(code < 0xDE ? code & 0xFU : bigEndian(2U << (code - 0xDE)), depth);
        }
        if (within(0x90, 0x9F) || within(0xDC, 0xDD)) {
            return list(code < 0xDC ? code & 0xFU : bigEndian(2U << (code - 0xDC)), depth);
        }
        if (within(0xC7, 0xC9) || within(0xD4, 0xD8)) {
            return extension(code < 0xD4 ? bigEndian(1U << (code - 0xC7)) : 1U << (code - 0xD4), depth);
        }
        return {.value = plain(code)};
    }

    Value plain(unsigned code)
    {
        if (code < 0x80 || code >= 0xE0) {
            return static_cast<std::int8_t>(code);
        }
        if (code <= 0xBF) {
            return textOrBytes(content(code & 0x1FU));
        }
        if (code >= 0xD9) {
            return textOrBytes(content(bigEndian(1U << (code - 0xD9))));
        }
        if (code >= 0xD0) {
            return signedNumber(1U << (code - 0xD0));
        }
        if (code >= 0xCC) {
            return bigEndian(1U << (code - 0xCC));
        }
        switch (code) {
        case 0xC0:
            return {};
        case 0xC1:
            throw malformed(m_file->name(), "it is not valid MessagePack");
        case 0xC2:
        case 0xC3:
            return code == 0xC3;
        case 0xCA:
            return static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bigEndian(4))));
        case 0xCB:
            return std::bit_cast<double>(bigEndian(8));
        default:
            return Value::bytes(content(bigEndian(1U << (code - 0xC4))));
        }
    }

    Node map(std::uint64_t count, std::size_t depth)
    {
        Node node{.isContainer = true};
        for (std::uint64_t i = 0; i < count; ++i) {
            const Value key = next(depth + 1).value;
            Node child = next(depth + 1);
            child.name = key.isText() ? key.text() : key.display();
            child.kind = key.integer() ? StepKind::IntegerKey : StepKind::TextKey;
            node.children.push_back(std::move(child));
        }
        if (node.find("__msgpack_chunked_array__") != nullptr) {
            return {.array = joined(node)};
        }
        return node;
    }

    Node list(std::uint64_t count, std::size_t depth)
    {
        Node node{.isContainer = true};
        for (std::uint64_t i = 0; i < count; ++i) {
            Node child = next(depth + 1);
            child.name = std::to_string(i);
            child.kind = StepKind::ListItem;
            node.children.push_back(std::move(child));
        }
        return node;
    }

    Node extension(std::uint64_t size, std::size_t depth)
    {
        const auto type = static_cast<Extension>(m_reader.little<std::uint8_t>());
        checkRange(*m_file, m_reader.position(), size);
        const std::uint64_t end = m_reader.position() + size;
        Node node;
        switch (type) {
        case Extension::Array:
            node.array = array(depth);
            break;
        case Extension::Scalar:
            node.value = scalarOf(array(depth));
            break;
        case Extension::Complex: {
            const Node parts = next(depth + 1);
            require(parts.children.size() == 2, "a complex number in it does not have two parts");
            node.value = Value::tuple({parts.children[0].value, parts.children[1].value});
            break;
        }
        case Extension::Tuple:
            node = next(depth + 1);
            break;
        default:
            node.value = Value::foreign(fmt::format("MessagePack extension {}", static_cast<int>(type)));
            m_reader.skip(size);
        }
        require(m_reader.position() == end, "an array in it has another length than it says");
        return node;
    }

    /// The items of a list, or of a map whose keys count from "0".
    std::vector<const Node*> inOrder(const Node* container) const
    {
        require(container != nullptr && container->isContainer, "an array in it lacks its shape or its chunks");
        std::vector<const Node*> items(container->children.size());
        for (const Node& child : container->children) {
            const auto place = static_cast<std::size_t>(parseInteger(child.name).value_or(-1));
            require(place < items.size() && items[place] == nullptr, "an array in it lacks a chunk or a dimension");
            items[place] = &child;
        }
        return items;
    }

    Shape shapeOf(const Node* sizes) const
    {
        Shape shape;
        for (const Node* size : inOrder(sizes)) {
            const std::optional<std::uint64_t> count = size->value.unsignedInteger();
            require(count.has_value(), "an array in it has a shape that is not made of counts");
            shape.push_back(count.value_or(0));
        }
        return shape;
    }

    SourcePtr array(std::size_t depth)
    {
        require(m_reader.little<std::uint8_t>() == 0x93, "an array in it is not a shape, a dtype and bytes");
        const Node sizes = next(depth + 1);
        const std::string type = next(depth + 1).value.text();
        const unsigned code = m_reader.little<std::uint8_t>();
        require(code >= 0xC4 && code <= 0xC6, "an array in it is not a shape, a dtype and bytes");
        const std::uint64_t size = bigEndian(1U << (code - 0xC4));
        const ByteSourcePtr bytes = sliceOf(m_file, m_reader.position(), size);
        m_reader.skip(size);
        const DType dtype = arrayDTypeNamed(type);
        const std::string name = fmt::format("the array at byte {}", bytes->offsetInFile());
        return dtype == DType::Unknown ? sourceOfUnknownType(m_file->name(), name, type, shapeOf(&sizes))
                                       : exactSource(name, dtype, shapeOf(&sizes), bytes);
    }

    /// Flax cuts an array of more than 1 GiB into flat chunks.
    SourcePtr joined(const Node& node) const
    {
        const Shape shape = shapeOf(node.find("shape"));
        std::vector<Box> boxes;
        std::uint64_t elements = 0;
        for (const Node* chunk : inOrder(node.find("chunks"))) {
            require(chunk->array != nullptr, "a chunk of an array in it is no array");
            boxes.push_back({{elements}, chunk->array, std::nullopt});
            elements += chunk->array->elements();
        }
        require(!boxes.empty(), "an array in it has no chunks");
        const SourcePtr first = boxes.front().source;
        declaredBytes(m_file->name(), {}, first->problem() != nullptr ? DType::UInt8 : first->dtype(), shape);
        if (const Error* problem = first->problem()) {
            return unreadableSource(DType::Unknown, shape, *problem);
        }
        return reinterpretSource(
            boxesSource(first->dtype(), {elementCount(shape)}, std::move(boxes), m_file->name(), "a chunked array"),
            first->dtype(), shape);
    }

    ByteSourcePtr m_file;
    ByteReader m_reader;
    Allowance m_allowance;
};

} // namespace

const Node* Node::find(std::string_view childName) const
{
    const auto found = std::ranges::find(children, childName, &Node::name);
    return found == children.end() ? nullptr : &*found;
}

Node readTree(const ByteSourcePtr& file)
{
    return Parser(file).parse();
}

} // namespace wscope::flax
