#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/containers/pickle_builtins.h"
#include "core/containers/pickle_opcodes.h"
#include "core/io/byte_reader.h"
#include "core/io/input_errors.h"

#include <fmt/format.h>
#include <unordered_map>

namespace wscope::pickle {
namespace {

constexpr std::uint64_t longestInlineText = 2048;
constexpr std::size_t longestLine = 16 << 20;
constexpr std::size_t longestInteger = 256;
constexpr std::size_t mostGlobals = 100'000;
constexpr std::size_t deepestStack = 16 << 20;
// A real index needs under three bytes of graph for each of its own.
constexpr std::uint64_t graphAllowance = 64 << 20;
constexpr std::uint64_t graphBytesPerInputByte = 6;
constexpr std::uint64_t mostGraphBytes = std::uint64_t{3} << 30U;

/// Pickle's stack machine.
class Interpreter {
public:
    Interpreter(Arena& arena, std::uint64_t offset) : m_arena(arena), m_in(*arena.source, offset), m_start(offset) {}

    Ref run()
    {
        for (auto op = m_in.little<Op>(); op != Op::Stop; op = m_in.little<Op>()) {
            if (!(manageStack(op) || pushNumber(op) || pushText(op) || buildContainer(op) || buildObject(op))) {
                fail(fmt::format("opcode 0x{:02x} is unknown or unsupported", static_cast<unsigned>(op)));
            }
            checkCounts();
            if (m_arena.bytesUsed() + m_stack.size() + m_marks.size() + m_memo.size() + 16 * m_sparseMemo.size() >
                m_nextCheck) {
                checkGrowth();
            }
        }
        return pop();
    }

    std::uint64_t position() const { return m_in.position(); }

private:
    // clang-format off
    bool manageStack(Op op)
    {
        switch (op) {
        case Op::Proto: m_in.skip(1); break;
        case Op::Frame: m_in.skip(8); break;
        case Op::Mark: m_marks.push_back(static_cast<std::uint32_t>(m_stack.size())); break;
        case Op::Pop: dropTo(m_stack.size() > floor() ? m_stack.size() - 1 : popMark()); break;
        case Op::PopMark: dropTo(popMark()); break;
        case Op::Dup: push(top()); break;
        case Op::Memoize: remember(m_memo.size()); break;
        case Op::BinPut: remember(m_in.little<std::uint8_t>()); break;
        case Op::LongBinPut: remember(m_in.little<std::uint32_t>()); break;
        case Op::Put: remember(parseInteger(line()).value_or(0)); break;
        case Op::BinGet: recall(m_in.little<std::uint8_t>()); break;
        case Op::LongBinGet: recall(m_in.little<std::uint32_t>()); break;
        case Op::Get: recall(parseInteger(line()).value_or(-1)); break;
        default: return false;
        }
        return true;
    }

    bool pushNumber(Op op)
    {
        switch (op) {
        case Op::None: push(Arena::none); break;
        case Op::NewTrue: push(Arena::trueValue); break;
        case Op::NewFalse: push(Arena::falseValue); break;
        case Op::BinInt1: push(m_arena.integer(m_in.little<std::uint8_t>())); break;
        case Op::BinInt2: push(m_arena.integer(m_in.little<std::uint16_t>())); break;
        case Op::BinInt: push(m_arena.integer(m_in.little<std::int32_t>())); break;
        case Op::Long1: pushLong(m_in.little<std::uint8_t>()); break;
        case Op::Long4: pushLong(m_in.little<std::uint32_t>()); break;
        case Op::BinFloat: push(m_arena.real(std::bit_cast<double>(byteSwapped(m_in.little<std::uint64_t>())))); break;
        case Op::Int: case Op::Long: case Op::Float: pushDecimal(op, line()); break;
        default: return false;
        }
        return true;
    }

    bool pushText(Op op)
    {
        switch (op) {
        case Op::ShortBinUnicode: case Op::ShortBinString: pushCounted(Kind::Text, m_in.little<std::uint8_t>()); break;
        case Op::BinUnicode: case Op::BinString: pushCounted(Kind::Text, m_in.little<std::uint32_t>()); break;
        case Op::BinUnicode8: pushCounted(Kind::Text, m_in.little<std::uint64_t>()); break;
        case Op::ShortBinBytes: pushCounted(Kind::Bytes, m_in.little<std::uint8_t>()); break;
        case Op::BinBytes: pushCounted(Kind::Bytes, m_in.little<std::uint32_t>()); break;
        case Op::BinBytes8: case Op::ByteArray8: pushCounted(Kind::Bytes, m_in.little<std::uint64_t>()); break;
        case Op::String: push(m_arena.text(Kind::Text, unescapedString(line()))); break;
        case Op::Unicode: push(m_arena.text(Kind::Text, unescapedUnicode(line()))); break;
        default: return false;
        }
        return true;
    }

    bool buildContainer(Op op)
    {
        switch (op) {
        case Op::EmptyTuple: push(Arena::emptyTuple); break;
        case Op::EmptyList: push(m_arena.container(Kind::List)); break;
        case Op::EmptyDict: push(m_arena.container(Kind::Dict)); break;
        case Op::EmptySet: push(m_arena.container(Kind::Set)); break;
        case Op::Tuple1: collect(Kind::Tuple, startOfLast(1)); break;
        case Op::Tuple2: collect(Kind::Tuple, startOfLast(2)); break;
        case Op::Tuple3: collect(Kind::Tuple, startOfLast(3)); break;
        case Op::Tuple: collect(Kind::Tuple, popMark()); break;
        case Op::List: collect(Kind::List, popMark()); break;
        case Op::Dict: collect(Kind::Dict, popMark()); break;
        case Op::FrozenSet: collect(Kind::Set, popMark()); break;
        case Op::Append: fill(Kind::List, startOfLast(1)); break;
        case Op::Appends: fill(Kind::List, popMark()); break;
        case Op::AddItems: fill(Kind::Set, popMark()); break;
        case Op::SetItem: fill(Kind::Dict, startOfLast(2)); break;
        case Op::SetItems: fill(Kind::Dict, popMark()); break;
        default: return false;
        }
        return true;
    }

    bool buildObject(Op op)
    {
        switch (op) {
        case Op::Global: push(globalFromLines()); break;
        case Op::StackGlobal: pushStackGlobal(); break;
        case Op::Reduce: case Op::NewObj: call(); break;
        case Op::NewObjEx: pop(); call(); break;
        case Op::Inst: collect(Kind::Tuple, popMark()); push(reduce(m_arena, globalFromLines(), pop())); break;
        case Op::Obj: collect(Kind::Tuple, std::min(popMark() + 1, m_stack.size())); call(); break;
        case Op::Build: build(); break;
        case Op::BinPersId: push(m_arena.object(Kind::Persistent, Arena::none, pop())); break;
        case Op::PersId: push(m_arena.object(Kind::Persistent, Arena::none, m_arena.text(Kind::Text, line()))); break;
        default: return false;
        }
        return true;
    }
    // clang-format on

    [[noreturn]] void fail(std::string_view cause) const
    {
        throw malformed(m_arena.source->name(),
                        fmt::format("its pickle is not valid at byte {}: {}", formatInteger(m_in.position()), cause));
    }

    void checkCounts() const
    {
        if (m_stack.size() + m_marks.size() > deepestStack) {
            throw pastLimit(m_arena.source->name(), "unfinished objects in a pickle", deepestStack);
        }
        if (m_arena.globals.size() > mostGlobals) {
            throw pastLimit(m_arena.source->name(), "classes and functions in a pickle", mostGlobals);
        }
    }

    void checkGrowth()
    {
        const std::string& where = m_arena.source->name();
        const std::uint64_t used = m_arena.bytesUsed() + 4 * m_memo.size() + 64 * m_sparseMemo.size();
        const std::uint64_t allowed =
            std::min(graphAllowance + graphBytesPerInputByte * (m_in.position() - m_start - m_skipped), mostGraphBytes);
        if (used > allowed) {
            throw pastLimit(where, "bytes of objects for a pickle of its size", allowed);
        }
        m_nextCheck += 1 << 20;
    }

    std::size_t floor() const { return m_marks.empty() ? 0 : m_marks.back(); }
    void push(Ref ref) { m_stack.push_back(ref); }
    void dropTo(std::size_t size) { m_stack.resize(size); }
    Ref top() const { return m_stack[startOfLast(1)]; }

    std::size_t startOfLast(std::size_t count) const
    {
        if (m_stack.size() < floor() + count) {
            fail("the stack is empty");
        }
        return m_stack.size() - count;
    }

    Ref pop()
    {
        const Ref ref = top();
        m_stack.pop_back();
        return ref;
    }

    std::size_t popMark()
    {
        if (m_marks.empty()) {
            fail("there is no mark");
        }
        const std::size_t start = m_marks.back();
        m_marks.pop_back();
        return start;
    }

    void remember(std::uint64_t index)
    {
        // Python 2 counts from 1.
        while (m_memo.size() <= index && index <= m_memo.size() + 1) {
            m_memo.append(Arena::none);
        }
        (index < m_memo.size() ? m_memo[index] : m_sparseMemo[index]) = top();
    }

    void recall(std::uint64_t index)
    {
        if (const auto found = m_sparseMemo.empty() ? m_sparseMemo.end() : m_sparseMemo.find(index);
            found != m_sparseMemo.end()) {
            push(found->second);
        } else if (index < m_memo.size()) {
            push(m_memo[index]);
        } else {
            fail("it refers to an object that it never stored");
        }
    }

    std::string line()
    {
        std::string text;
        for (char c = m_in.little<char>(); c != '\n'; c = m_in.little<char>()) {
            text += c;
            if (text.size() > longestLine) {
                throw pastLimit(m_arena.source->name(), "bytes in a line of a pickle", longestLine);
            }
        }
        return text;
    }

    void pushLong(std::size_t size)
    {
        if (size > longestInteger) {
            m_in.skip(size);
            m_skipped += size;
            push(m_arena.object(Kind::Object, m_arena.global("builtins.int"), Arena::emptyTuple));
        } else {
            push(integerFromBytes(m_arena, m_in.take(size)));
        }
    }

    void pushDecimal(Op op, std::string_view digits)
    {
        digits.remove_suffix(op == Op::Long && digits.ends_with('L') ? 1 : 0);
        if (op == Op::Int && (digits == "00" || digits == "01")) {
            push(digits == "01" ? Arena::trueValue : Arena::falseValue);
        } else if (op == Op::Float && parseNumber(digits)) {
            push(m_arena.real(*parseNumber(digits)));
        } else if (const std::optional<std::int64_t> value = parseInteger(digits)) {
            push(m_arena.integer(*value));
        } else if (digits.size() < 2 * longestInteger && isDigits(digits.substr(digits.starts_with('-') ? 1 : 0))) {
            push(m_arena.text(Kind::BigInteger, digits));
        } else {
            fail("a number is not one");
        }
    }

    void pushCounted(Kind kind, std::uint64_t size)
    {
        if (size <= longestInlineText) {
            push(m_arena.text(kind, m_in.take(size)));
            return;
        }
        push(m_arena.inFile(kind, {m_in.position(), size}));
        m_in.skip(size);
        m_skipped += size;
    }

    std::span<const Ref> itemsFrom(std::size_t start, Kind kind) const
    {
        if (kind == Kind::Dict && (m_stack.size() - start) % 2 != 0) {
            fail("a key has no value");
        }
        return std::span(m_stack).subspan(start);
    }

    void collect(Kind kind, std::size_t start)
    {
        const Ref made = m_arena.container(kind, itemsFrom(start, kind));
        dropTo(start);
        push(made);
    }

    void fill(Kind kind, std::size_t start)
    {
        Node target(&m_arena, start > floor() ? m_stack[start - 1] : Arena::none);
        if (target.kind() == Kind::Object) {
            if (target.contents().isNone()) {
                const Ref contents = m_arena.container(kind);
                m_arena.cells[target.id()].second = contents;
            }
            target = target.contents();
        }
        if (target.kind() != kind) {
            fail("items are added to something that cannot hold them");
        }
        m_arena.extend(target.id(), itemsFrom(start, kind));
        dropTo(start);
    }

    Ref globalFromLines()
    {
        const std::string module = line();
        return m_arena.global(globalName(module, line()));
    }

    void pushStackGlobal()
    {
        const Node name(&m_arena, pop());
        const Node module(&m_arena, pop());
        if (name.text().empty() || module.text().empty()) {
            fail("a global has no name");
        }
        push(m_arena.global(globalName(module.text(), name.text())));
    }

    void call()
    {
        const Ref arguments = pop();
        push(reduce(m_arena, pop(), arguments));
    }

    /// On a dict this would set an attribute, such as a state dict's `_metadata`, which is not one of its items.
    void build()
    {
        const Ref state = pop();
        if (Node(&m_arena, top()).kind() == Kind::Object) {
            m_arena.setState(top(), state);
        }
    }

    Arena& m_arena;
    ByteReader m_in;
    std::uint64_t m_start;
    std::uint64_t m_skipped = 0;
    std::uint64_t m_nextCheck = 0;
    std::vector<Ref> m_stack;
    std::vector<std::uint32_t> m_marks;
    PagedVector<Ref> m_memo;
    std::unordered_map<std::uint64_t, Ref> m_sparseMemo;
};

} // namespace

Graph::Graph(const ByteSourcePtr& source, std::uint64_t offset) : m_arena(std::make_shared<Arena>(source))
{
    checkRange(*source, offset, 0);
    Interpreter interpreter(*m_arena, offset);
    m_root = interpreter.run();
    m_endOffset = interpreter.position();
}

std::vector<std::string> Graph::globals() const
{
    std::vector<std::string> names;
    names.reserve(m_arena->globals.size());
    for (const auto& entry : m_arena->globals) {
        names.push_back(entry.first);
    }
    return names;
}

std::vector<Node> Graph::persistentNodes() const
{
    std::vector<Node> nodes;
    for (Ref ref = 0; ref < m_arena->cells.size(); ++ref) {
        if (m_arena->cells[ref].kind == Kind::Persistent) {
            nodes.emplace_back(m_arena.get(), ref);
        }
    }
    return nodes;
}

std::uint64_t Graph::referenceCount() const
{
    return m_arena->slots.size();
}

} // namespace wscope::pickle
