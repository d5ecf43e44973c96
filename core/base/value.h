#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wscope {

/// Immutable plain data, as JSON, a pickle or a GGUF header holds it. Copies share their items.
/// Accessors never throw: the wrong kind reads as empty, so that probing a stranger's structure stays short.
class Value {
public:
    enum class Kind {
        None,
        Bool,
        Integer,
        BigInteger, // beyond int64; text() holds its decimal digits
        Float,
        Text,
        Bytes,
        List,
        Tuple,
        Dict,    // text keys, in order
        Foreign, // an object that is not plain data; text() describes it
    };
    using Items = std::vector<Value>;
    using Fields = std::vector<std::pair<std::string, Value>>;

    Value() = default;
    Value(bool value) : m_kind(Kind::Bool), m_integer(value ? 1 : 0) {}
    Value(double value) : m_kind(Kind::Float), m_float(value) {}
    Value(std::string text) : m_kind(Kind::Text), m_text(std::move(text)) {}
    Value(std::string_view text) : Value(std::string(text)) {}
    Value(const char* text) : Value(std::string(text)) {}
    template <std::integral T>
    Value(T value) : m_kind(Kind::Integer), m_integer(static_cast<std::int64_t>(value))
    {
        if (std::is_unsigned_v<T> && m_integer < 0) {
            *this = bigInteger(std::to_string(value));
        }
    }

    static Value bigInteger(std::string digits);
    static Value bytes(std::string data);
    static Value foreign(std::string description);
    static Value list(Items items);
    static Value tuple(Items items);
    static Value dict(Fields fields);

    Kind kind() const { return m_kind; }
    bool isNone() const { return m_kind == Kind::None; }
    bool isText() const { return m_kind == Kind::Text; }
    bool isDict() const { return m_kind == Kind::Dict; }
    bool isSequence() const { return m_kind == Kind::List || m_kind == Kind::Tuple; }
    bool isTrue() const { return m_kind == Kind::Bool && m_integer != 0; }

    std::optional<std::int64_t> integer() const;
    std::optional<std::uint64_t> unsignedInteger() const;
    /// Of any integer or float.
    std::optional<double> number() const;
    const std::string& text() const { return m_text; }
    std::span<const Value> items() const;
    std::span<const Fields::value_type> fields() const;

    /// A linear search, in which the last of a repeated name wins, as in Python.
    const Value* find(std::string_view name) const;
    /// None if there is no such field.
    const Value& operator[](std::string_view name) const;
    /// A copy of this dict with one field replaced, added or removed.
    Value with(std::string_view name, Value value) const;
    Value without(std::string_view name) const;

    /// Text as it is, and anything else much as Python prints it. Cut with "…" after about `most` bytes.
    std::string display(std::size_t most = 200) const;
    /// "int", "float", "str", "list" and so on.
    std::string_view typeName() const;
    /// NaN equals NaN.
    bool operator==(const Value& other) const;

private:
    Value(Kind kind, std::string text) : m_kind(kind), m_text(std::move(text)) {}

    Kind m_kind = Kind::None;
    std::int64_t m_integer = 0;
    double m_float = 0;
    std::string m_text;
    std::shared_ptr<const void> m_children; // Items or Fields
};

} // namespace wscope
