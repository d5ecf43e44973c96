#pragma once

#include "core/io/byte_reader.h"

#include <functional>
#include <vector>

/// Protobuf's wire format, read from front to back. Libraries want the message in memory, and a model's is its weights.
namespace wscope::protobuf {

enum class Wire : std::uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

struct Field {
    std::uint64_t number = 0;
    Wire wire = Wire::Varint;
    std::uint64_t integer = 0; // of a varint
    std::uint64_t offset = 0;  // of the payload in the source
    std::uint64_t size = 0;
};

/// An unsigned LEB128 number.
std::uint64_t readVarint(ByteReader& reader, const std::string& where);

class Reader {
public:
    using Visitor = std::function<void(const Field&)>;

    explicit Reader(const ByteSource& source) : m_source(source), m_reader(source) {}

    /// Visits the fields of the message that fills the source. What a visitor leaves unread is skipped.
    void visit(const Visitor& visitor) { visitUntil(m_source.size(), visitor); }

    /// These read the field that is being visited, and only one of them may. A field of another wire type is empty.
    void visit(const Field& message, const Visitor& visitor);
    std::string text(const Field& field);
    /// Appends one number or a packed run, and throws if that makes more than `most`.
    void appendIntegers(const Field& field, std::vector<std::uint64_t>& out, std::size_t most);

private:
    void visitUntil(std::uint64_t end, const Visitor& visitor);

    const ByteSource& m_source;
    ByteReader m_reader;
    std::size_t m_depth = 0;
};

} // namespace wscope::protobuf
