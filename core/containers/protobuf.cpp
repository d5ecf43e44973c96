#include "core/containers/protobuf.h"

#include "core/base/limits.h"
#include "core/io/input_errors.h"

namespace wscope::protobuf {

std::uint64_t readVarint(ByteReader& reader, const std::string& where)
{
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const auto byte = reader.little<std::uint8_t>();
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    throw malformed(where, "a number in it has more than ten bytes");
}

void Reader::visitUntil(std::uint64_t end, const Visitor& visitor)
{
    if (++m_depth > limits::nestingDepth) {
        throw pastLimit(m_source.name(), "levels of nesting", limits::nestingDepth);
    }
    while (m_reader.position() < end) {
        const std::uint64_t tag = readVarint(m_reader, m_source.name());
        Field field{.number = tag >> 3U, .wire = static_cast<Wire>(tag & 7U), .offset = m_reader.position()};
        switch (field.wire) {
        case Wire::Varint:
            field.integer = readVarint(m_reader, m_source.name());
            field.size = m_reader.position() - field.offset;
            break;
        case Wire::Bytes:
            field.size = readVarint(m_reader, m_source.name());
            field.offset = m_reader.position();
            break;
        case Wire::Fixed32:
            field.size = 4;
            break;
        case Wire::Fixed64:
            field.size = 8;
            break;
        default:
            field.number = 0;
        }
        checkRange(m_source, field.offset, field.size);
        if (field.number == 0 || field.offset + field.size > end) {
            throw malformed(m_source.name(), "it is not a valid protobuf message");
        }
        visitor(field);
        m_reader.skip(field.offset + field.size - m_reader.position());
    }
    --m_depth;
}

void Reader::visit(const Field& message, const Visitor& visitor)
{
    if (message.wire == Wire::Bytes) {
        visitUntil(message.offset + message.size, visitor);
    }
}

std::string Reader::text(const Field& field)
{
    if (field.size > limits::headerBytes) {
        throw pastLimit(m_source.name(), "bytes in a text", limits::headerBytes);
    }
    return field.wire == Wire::Bytes ? std::string(m_reader.take(field.size)) : std::string();
}

void Reader::appendIntegers(const Field& field, std::vector<std::uint64_t>& out, std::size_t most)
{
    if (field.wire == Wire::Varint) {
        out.push_back(field.integer);
    }
    const std::uint64_t end = field.offset + field.size;
    while (field.wire == Wire::Bytes && m_reader.position() < end && out.size() <= most) {
        out.push_back(readVarint(m_reader, m_source.name()));
    }
    if (m_reader.position() > end) {
        throw malformed(m_source.name(), "it is not a valid protobuf message");
    }
    if (out.size() > most) {
        throw pastLimit(m_source.name(), "dimensions in a tensor", most);
    }
}

} // namespace wscope::protobuf
