#include "core/containers/pickle_builtins.h"

#include "core/io/decoders.h"

#include <algorithm>
#include <charconv>

namespace wscope::pickle {
namespace {

using Form = Arena::Form;

std::vector<Ref> itemsOf(Node sequence)
{
    std::vector<Ref> items(sequence.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
        items[i] = sequence.item(i).id();
    }
    return items;
}

Ref dictFrom(Arena& arena, Node initial)
{
    std::vector<Ref> entries;
    for (std::size_t i = 0; i < initial.size(); ++i) {
        const bool isPairs = initial.isSequence();
        entries.push_back((isPairs ? initial.item(i).item(0) : initial.key(i)).id());
        entries.push_back((isPairs ? initial.item(i).item(1) : initial.value(i)).id());
    }
    return arena.container(Kind::Dict, entries);
}

std::optional<Ref> bytesFromLatin1(Arena& arena, Node text)
{
    const Arena::Cell cell = arena.cells[text.id()];
    if (cell.form == Form::InFile) {
        return arena.inFile(Kind::Bytes, arena.fileRanges[cell.first], Form::Latin1Text);
    }
    std::string decoded(text.text().size(), '\0');
    std::span<const std::byte> in = std::as_bytes(std::span(text.text()));
    std::span<std::byte> out = std::as_writable_bytes(std::span(decoded));
    if (!makeDecoder(StreamCoding::Latin1AsUtf8)->decode(in, out)) {
        return std::nullopt;
    }
    decoded.resize(decoded.size() - out.size());
    return arena.text(Kind::Bytes, decoded);
}

std::optional<Ref> reduceToBytes(Arena& arena, Node arguments)
{
    const Node first = arguments.item(0);
    if (arguments.size() == 0) {
        return arena.text(Kind::Bytes, {});
    }
    if (first.kind() == Kind::Bytes) {
        return first.id();
    }
    const std::string_view codec = arguments.item(1).text();
    return first.kind() == Kind::Text && (codec == "latin1" || codec == "latin-1") ? bytesFromLatin1(arena, first)
                                                                                   : std::nullopt;
}

Ref reconstruct(Arena& arena, Node arguments)
{
    const Ref made = arena.object(Kind::Object, arguments.item(0).id(), Arena::emptyTuple);
    if (const Node base = arguments.item(2); base.kind() == Kind::Dict || base.kind() == Kind::List) {
        arena.cells[made].second = base.id();
    }
    return made;
}

void appendUtf8(std::string& out, std::uint32_t point)
{
    constexpr std::array<std::uint32_t, 3> needsAnotherByte{0x80, 0x800, 0x10000};
    const auto trailing =
        static_cast<int>(std::ranges::upper_bound(needsAnotherByte, point) - needsAnotherByte.begin());
    out += static_cast<char>(trailing == 0 ? point : (0xFF80U >> trailing) | (point >> (6 * trailing)));
    for (int i = trailing; i-- > 0;) {
        out += static_cast<char>(0x80U | ((point >> (6 * i)) & 0x3FU));
    }
}

std::uint32_t hexValue(std::string_view digits)
{
    std::uint32_t value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
    return value;
}

std::string decimalDigits(std::vector<std::uint8_t> magnitude)
{
    std::string digits;
    while (!magnitude.empty()) {
        unsigned remainder = 0;
        for (std::size_t i = magnitude.size(); i-- > 0;) {
            remainder = remainder * 256 + magnitude[i];
            magnitude[i] = static_cast<std::uint8_t>(remainder / 10);
            remainder %= 10;
        }
        digits += static_cast<char>('0' + remainder);
        while (!magnitude.empty() && magnitude.back() == 0) {
            magnitude.pop_back();
        }
    }
    std::ranges::reverse(digits);
    return digits;
}

} // namespace

std::string globalName(std::string_view module, std::string_view name)
{
    if (module == "__builtin__") {
        module = "builtins";
    } else if (module == "copy_reg") {
        module = "copyreg";
    }
    return std::string(module).append(".").append(name);
}

Ref reduce(Arena& arena, Ref callable, Ref arguments)
{
    const Node function(&arena, callable);
    const std::string_view name = function.kind() == Kind::Global ? function.name() : "";
    const Node given(&arena, arguments);
    const Node first = given.item(0);
    std::optional<Ref> plain;
    if (name == "collections.OrderedDict" || name == "collections.Counter" || name == "builtins.dict") {
        plain = dictFrom(arena, first);
    } else if (name == "collections.defaultdict") {
        plain = dictFrom(arena, given.item(1));
    } else if (name == "torch.Size" && first.kind() == Kind::Tuple) {
        plain = first.id();
    } else if (name == "builtins.set" || name == "builtins.frozenset") {
        plain = arena.container(Kind::Set, itemsOf(first));
    } else if (name == "_codecs.encode" || name == "builtins.bytes" || name == "builtins.bytearray") {
        plain = reduceToBytes(arena, given);
    } else if (name == "copyreg._reconstructor") {
        plain = reconstruct(arena, given);
    }
    return plain ? *plain : arena.object(Kind::Object, callable, arguments);
}

Ref integerFromBytes(Arena& arena, std::string_view bytes)
{
    const bool negative = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0;
    if (bytes.size() <= 8) {
        std::int64_t value = negative ? -1 : 0;
        std::ranges::copy(bytes, reinterpret_cast<char*>(&value));
        return arena.integer(value);
    }
    std::vector<std::uint8_t> magnitude(bytes.begin(), bytes.end());
    for (unsigned i = 0, carry = 1; negative && i < magnitude.size(); ++i) {
        carry += static_cast<std::uint8_t>(~magnitude[i]);
        magnitude[i] = static_cast<std::uint8_t>(carry);
        carry >>= 8U;
    }
    return arena.text(Kind::BigInteger, (negative ? "-" : "") + decimalDigits(std::move(magnitude)));
}

std::string unescapedString(std::string_view line)
{
    line = line.size() >= 2 ? line.substr(1, line.size() - 2) : "";
    std::string text;
    for (std::size_t i = 0; i < line.size(); ++i) {
        if (line[i] != '\\' || i + 1 == line.size()) {
            text += line[i];
        } else if (const char code = line[++i]; code == 'x') {
            text += static_cast<char>(hexValue(line.substr(i + 1, 2)));
            i += 2;
        } else {
            const std::size_t control = std::string_view("nrt").find(code);
            text += control != std::string_view::npos ? "\n\r\t"[control] : code;
        }
    }
    return text;
}

std::string unescapedUnicode(std::string_view line)
{
    std::string text;
    for (std::size_t i = 0; i < line.size(); ++i) {
        std::size_t digits = 0;
        if (line.substr(i).starts_with("\\u")) {
            digits = 4;
        } else if (line.substr(i).starts_with("\\U")) {
            digits = 8;
        }
        appendUtf8(text, digits > 0 ? hexValue(line.substr(i + 2, digits)) : static_cast<unsigned char>(line[i]));
        i += digits > 0 ? digits + 1 : 0;
    }
    return text;
}

} // namespace wscope::pickle
