#include "core/formats/safetensors/header.h"

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/formats/opening/bounded_json.h"
#include "core/io/input_errors.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <fmt/format.h>

namespace wscope::safetensors {
namespace {

using enum DType;
using NamedDType = std::pair<std::string_view, DType>;

constexpr auto dtypeNames = std::to_array<NamedDType>({
    {"BF16", BFloat16},
    {"F32", Float32},
    {"F16", Float16},
    {"F64", Float64},
    {"F8_E4M3", Float8E4M3},
    {"F8_E5M2", Float8E5M2},
    {"F8_E4M3FNUZ", Float8E4M3Fnuz},
    {"F8_E5M2FNUZ", Float8E5M2Fnuz},
    {"F8_E8M0", Float8E8M0},
    {"F4", Float4E2M1x2},
    {"F6_E2M3", Float6E2M3},
    {"F6_E3M2", Float6E3M2},
    {"I64", Int64},
    {"I32", Int32},
    {"I16", Int16},
    {"I8", Int8},
    {"U64", UInt64},
    {"U32", UInt32},
    {"U16", UInt16},
    {"U8", UInt8},
    {"BOOL", Bool},
    {"C64", Complex64},
});

/// Knows only the header's own grammar. Escapes and values of any other form go to the JSON library.
class Scanner {
public:
    Scanner(std::string_view text, const std::string& where) : m_text(text), m_where(where) {}

    /// Calls `onMember` with each name; it must consume the value.
    template <typename OnMember>
    void object(std::string& name, OnMember onMember)
    {
        expect('{');
        if (accept('}')) {
            return;
        }
        do {
            string(name);
            expect(':');
            onMember();
        } while (accept(','));
        expect('}');
    }

    void string(std::string& out)
    {
        const std::string_view quoted = rawString();
        const auto needsCare = [](char c) { return c == '\\' || static_cast<signed char>(c) < ' '; };
        if (std::ranges::any_of(quoted, needsCare)) {
            out = parseJson(quoted, m_where).text();
        } else {
            out.assign(quoted.substr(1, quoted.size() - 2));
        }
    }

    void integers(Shape& out)
    {
        out.clear();
        expect('[');
        if (accept(']')) {
            return;
        }
        do {
            skipSpace();
            const char* begin = m_text.data() + m_position;
            const auto [end, failure] = std::from_chars(begin, m_text.data() + m_text.size(), out.emplace_back());
            if (failure != std::errc()) {
                fail("a whole number");
            }
            if (out.size() > limits::rank) {
                throw pastLimit(m_where, "dimensions in a tensor", limits::rank);
            }
            m_position += end - begin;
        } while (accept(','));
        expect(']');
    }

    /// The text of the next value, of any type.
    std::string_view rawValue()
    {
        const std::size_t begin = m_position;
        for (std::size_t depth = 0; m_position < m_text.size();) {
            const char c = m_text[m_position];
            if (c == '"') {
                rawString();
                continue;
            }
            if (depth == 0 && (c == ',' || c == '}' || c == ']')) {
                break;
            }
            depth += c == '{' || c == '[' ? 1 : 0;
            depth -= c == '}' || c == ']' ? 1 : 0;
            ++m_position;
        }
        return m_text.substr(begin, m_position - begin);
    }

    void expectEnd()
    {
        skipSpace();
        if (m_position != m_text.size()) {
            fail("nothing more");
        }
    }

private:
    [[noreturn]] void fail(std::string_view expected) const
    {
        throw malformed(m_where, fmt::format("the safetensors header is not valid: byte {} should start {}",
                                             m_position + 8, expected));
    }

    void skipSpace()
    {
        while (m_position < m_text.size() && (m_text[m_position] == ' ' || m_text[m_position] == '\n' ||
                                              m_text[m_position] == '\t' || m_text[m_position] == '\r')) {
            ++m_position;
        }
    }

    bool accept(char c)
    {
        skipSpace();
        const bool found = m_position < m_text.size() && m_text[m_position] == c;
        m_position += found ? 1 : 0;
        return found;
    }

    void expect(char c)
    {
        if (!accept(c)) {
            fail(fmt::format("with {}", c));
        }
    }

    std::string_view rawString()
    {
        expect('"');
        const std::size_t begin = m_position - 1;
        while (m_position < m_text.size() && m_text[m_position] != '"') {
            m_position += m_text[m_position] == '\\' ? 2 : 1;
        }
        expect('"');
        return m_text.substr(begin, m_position - begin);
    }

    std::string_view m_text;
    const std::string& m_where;
    std::size_t m_position = 0;
};

} // namespace

Value scanHeader(std::string_view json, const std::string& where, const std::function<void(HeaderEntry&)>& onEntry)
{
    Scanner scanner(json, where);
    Value metadata;
    HeaderEntry entry;
    std::string field;
    scanner.object(entry.name, [&] {
        if (entry.name == metadataKey) {
            metadata = parseBoundedJson(scanner.rawValue(), where);
            return;
        }
        bool hasShape = false;
        entry.dtype.clear();
        entry.offsets.clear();
        scanner.object(field, [&] {
            if (field == "dtype") {
                scanner.string(entry.dtype);
            } else if (field == "shape") {
                scanner.integers(entry.shape);
                hasShape = true;
            } else if (field == "data_offsets") {
                scanner.integers(entry.offsets);
            } else {
                scanner.rawValue();
            }
        });
        if (entry.dtype.empty() || !hasShape || entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1]) {
            throw malformed(where, fmt::format("{} lacks a valid dtype, shape or data_offsets", inQuotes(entry.name)));
        }
        onEntry(entry);
    });
    scanner.expectEnd();
    return metadata;
}

DType dtypeNamed(std::string_view name)
{
    const auto* found = std::ranges::find(dtypeNames, name, &NamedDType::first);
    return found == dtypeNames.end() ? Unknown : found->second;
}

std::optional<std::string_view> headerNameOf(DType dtype)
{
    const auto* found = std::ranges::find(dtypeNames, dtype, &NamedDType::second);
    return found == dtypeNames.end() ? std::nullopt : std::optional(found->first);
}

} // namespace wscope::safetensors
