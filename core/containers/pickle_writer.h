#pragma once

#include "core/base/value.h"
#include "core/containers/pickle_opcodes.h"

#include <functional>
#include <map>

namespace wscope::pickle {

/// Writes protocol 2, with only the opcodes that `torch.load(weights_only=True)` takes.
/// A `Body` writes a container's items, or its keys and values in turn.
class Writer {
public:
    using Body = std::function<void()>;

    Writer();

    void op(Op code) { m_out += static_cast<char>(code); }
    void integer(std::int64_t value);
    void text(std::string_view value);
    /// A foreign object becomes None.
    void value(const Value& plain);
    void counts(std::span<const std::uint64_t> values);
    void global(std::string_view module, std::string_view name);

    void tuple(const Body& items);
    void list(const Body& items);
    void dict(const Body& entries);
    void call(std::string_view module, std::string_view name, const Body& arguments);
    /// An instance that is made without calling it, and then given the one object that `state` writes, if any.
    void instance(std::string_view module, std::string_view name, const Body& state);

    std::string finish() &&;

private:
    void fill(Op empty, Op add, const Body& body);
    void bigInteger(std::string_view digits);
    void bytes(std::string_view data);

    std::string m_out;
    std::map<std::string, std::uint32_t> m_globals; // to memo positions
};

} // namespace wscope::pickle
