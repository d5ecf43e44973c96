#pragma once

#include "core/base/error.h"
#include "core/base/value.h"
#include "core/kernels/dtype.h"
#include "core/kernels/wide.h"

#include <algorithm>
#include <array>
#include <boost/pfr/core.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

/// The bytes of a message. A struct is its fields in order, so a type needs no code of its own to be sent.
namespace wscope::wire {

/// Each enum that is sent names its last value, so that no other gets in.
template <typename Enum>
struct Last;
template <auto Value>
using Is = std::integral_constant<decltype(Value), Value>;
template <>
struct Last<DType> : Is<DType::Unknown> {};
template <>
struct Last<ErrorKind> : Is<ErrorKind::Cancelled> {};

/// Throws ErrorKind::Malformed unless it holds.
void require(bool holds);

class Writer {
public:
    void number(std::uint64_t value);
    void text(std::string_view value);

    std::string bytes;
};

class Reader {
public:
    explicit Reader(std::string_view bytes);

    std::uint64_t number();
    std::string_view text();
    /// A count of items, for which there must be bytes left, and memory in the message's budget.
    std::size_t count(std::size_t itemSize);
    bool isAtEnd() const { return m_rest.empty(); }

private:
    std::string_view m_rest;
    std::uint64_t m_budget;
};

/// Writes and reads a type. Its `form` spells the layout, by which two programs find that they differ.
template <typename T>
struct Codec;

template <typename T>
void put(Writer& out, const T& value)
{
    Codec<T>::write(out, value);
}

template <typename T>
T take(Reader& in)
{
    return Codec<T>::read(in);
}

template <typename T>
std::string encode(const T& value)
{
    Writer out;
    put(out, value);
    return std::move(out.bytes);
}

template <typename T>
T decode(std::string_view bytes)
{
    Reader in(bytes);
    T value = take<T>(in);
    require(in.isAtEnd());
    return value;
}

template <typename T>
struct Codec {
    static void write(Writer& out, const T& value)
    {
        boost::pfr::for_each_field(value, [&](const auto& field) { put(out, field); });
    }
    static T read(Reader& in)
    {
        T value{};
        boost::pfr::for_each_field(value, [&]<typename Field>(Field& field) { field = take<Field>(in); });
        return value;
    }
    static std::string form()
    {
        std::string text = "{";
        T sample{};
        boost::pfr::for_each_field(sample, [&]<typename Field>(Field&) { text += Codec<Field>::form(); });
        return text + "}";
    }
};

template <std::integral T>
struct Codec<T> {
    static void write(Writer& out, T value) { out.number(static_cast<std::uint64_t>(value)); }
    static T read(Reader& in)
    {
        const std::uint64_t number = in.number();
        require(static_cast<std::uint64_t>(static_cast<T>(number)) == number);
        return static_cast<T>(number);
    }
    static std::string form() { return "i"; }
};

template <typename T>
    requires std::is_enum_v<T>
struct Codec<T> {
    static constexpr auto last = static_cast<std::uint64_t>(Last<T>::value);
    static void write(Writer& out, T value) { out.number(static_cast<std::uint64_t>(value)); }
    static T read(Reader& in)
    {
        const std::uint64_t number = in.number();
        require(number <= last);
        return static_cast<T>(number);
    }
    static std::string form() { return "e" + std::to_string(last); }
};

void putFloat(Writer& out, double value);
double takeFloat(Reader& in);

template <std::floating_point T>
struct Codec<T> {
    static void write(Writer& out, T value) { putFloat(out, value); }
    static T read(Reader& in) { return static_cast<T>(takeFloat(in)); }
    static std::string form() { return "d"; }
};

template <>
struct Codec<Wide> {
    static void write(Writer& out, Wide value);
    static Wide read(Reader& in);
    static std::string form() { return "w"; }
};

template <>
struct Codec<std::string> {
    static void write(Writer& out, const std::string& value) { out.text(value); }
    static std::string read(Reader& in) { return std::string(in.text()); }
    static std::string form() { return "s"; }
};

template <>
struct Codec<Error> {
    static void write(Writer& out, const Error& error);
    static Error read(Reader& in);
    static std::string form() { return "x"; }
};

template <typename T>
struct Codec<std::vector<T>> {
    static void write(Writer& out, const std::vector<T>& items)
    {
        out.number(items.size());
        std::ranges::for_each(items, [&](const T& item) { put(out, item); });
    }
    static std::vector<T> read(Reader& in)
    {
        const std::size_t count = in.count(sizeof(T));
        std::vector<T> items;
        items.reserve(count);
        while (items.size() < count) {
            items.push_back(take<T>(in));
        }
        return items;
    }
    static std::string form() { return "v" + Codec<T>::form(); }
};

template <typename T, std::size_t Count>
struct Codec<std::array<T, Count>> {
    static void write(Writer& out, const std::array<T, Count>& items)
    {
        std::ranges::for_each(items, [&](const T& item) { put(out, item); });
    }
    static std::array<T, Count> read(Reader& in)
    {
        std::array<T, Count> items{};
        std::ranges::generate(items, [&] { return take<T>(in); });
        return items;
    }
    static std::string form() { return "a" + std::to_string(Count) + Codec<T>::form(); }
};

template <typename First, typename Second>
struct Codec<std::pair<First, Second>> {
    static void write(Writer& out, const std::pair<First, Second>& pair)
    {
        put(out, pair.first);
        put(out, pair.second);
    }
    static std::pair<First, Second> read(Reader& in) { return {take<First>(in), take<Second>(in)}; }
    static std::string form() { return "{" + Codec<First>::form() + Codec<Second>::form() + "}"; }
};

template <typename Key, typename T, typename Order>
struct Codec<std::map<Key, T, Order>> {
    using Items = std::vector<std::pair<Key, T>>;
    static void write(Writer& out, const std::map<Key, T, Order>& map) { put(out, Items(map.begin(), map.end())); }
    static std::map<Key, T, Order> read(Reader& in)
    {
        const auto items = take<Items>(in);
        return {items.begin(), items.end()};
    }
    static std::string form() { return Codec<Items>::form(); }
};

template <typename T>
struct Codec<std::optional<T>> {
    static void write(Writer& out, const std::optional<T>& value)
    {
        put(out, value.has_value());
        if (value) {
            put(out, *value);
        }
    }
    static std::optional<T> read(Reader& in) { return take<bool>(in) ? std::optional(take<T>(in)) : std::nullopt; }
    static std::string form() { return "o" + Codec<T>::form(); }
};

template <typename T>
struct Codec<std::shared_ptr<const T>> {
    static void write(Writer& out, const std::shared_ptr<const T>& value)
    {
        put(out, value != nullptr);
        if (value) {
            put(out, *value);
        }
    }
    static std::shared_ptr<const T> read(Reader& in)
    {
        return take<bool>(in) ? std::make_shared<const T>(take<T>(in)) : nullptr;
    }
    static std::string form() { return "o" + Codec<T>::form(); }
};

template <typename... Choices>
struct Codec<std::variant<Choices...>> {
    using Variant = std::variant<Choices...>;
    static void write(Writer& out, const Variant& value)
    {
        out.number(value.index());
        std::visit([&](const auto& choice) { put(out, choice); }, value);
    }
    static Variant read(Reader& in)
    {
        constexpr std::array readers{&readAs<Choices>...};
        const std::uint64_t index = in.number();
        require(index < readers.size());
        return readers[index](in);
    }
    static std::string form() { return "<" + (Codec<Choices>::form() + ...) + ">"; }

private:
    template <typename Choice>
    static Variant readAs(Reader& in)
    {
        return take<Choice>(in);
    }
};

} // namespace wscope::wire
