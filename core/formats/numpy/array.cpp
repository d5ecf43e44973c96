#include "core/formats/numpy/array.h"

#include "core/formats/opening/checkpoint_builder.h"
#include "core/kernels/elements.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <numeric>

namespace wscope::numpy {
namespace {

using pickle::Kind;
using pickle::Node;
using enum DType;
using Code = std::pair<std::string_view, DType>;

constexpr auto codes = std::to_array<Code>({
    {"f8", Float64},
    {"f4", Float32},
    {"f2", Float16},
    {"i8", Int64},
    {"i4", Int32},
    {"i2", Int16},
    {"i1", Int8},
    {"u8", UInt64},
    {"u4", UInt32},
    {"u2", UInt16},
    {"u1", UInt8},
    {"b1", Bool},
    {"c8", Complex64},
    {"c16", Complex128},
});

bool isCallOf(Node node, std::string_view function)
{
    return node.kind() == Kind::Object && node.name().starts_with("numpy.") && node.shortName() == function;
}

std::optional<ElementType> pickledType(Node node)
{
    if (!isCallOf(node, "dtype")) {
        return std::nullopt;
    }
    const Node code = node.arguments().item(0);
    if (code.name().starts_with("ml_dtypes.")) {
        const std::optional<DType> dtype = parseDType(code.shortName());
        // ml_dtypes' float8_e4m3 has infinities, unlike the dtype that we know by that name.
        const bool exact = dtype && isFloat(*dtype) && nameOf(*dtype) == code.shortName();
        return exact ? std::optional(ElementType{*dtype, node.state().item(1).text() == ">"}) : std::nullopt;
    }
    return parseDescr(fmt::format("{}{}", node.state().item(1).text(), code.text()));
}

struct PickledArray {
    std::optional<ElementType> type;
    std::optional<Shape> shape;
    Node data;
    bool columnMajor = false;
    std::optional<Shape> axisOrder;
};

PickledArray describe(Node node)
{
    if (isCallOf(node, "_frombuffer")) {
        const Node given = node.arguments();
        return {pickledType(given.item(1)), given.item(2).counts(), given.item(0), given.item(3).text() == "F",
                given.item(4).counts()};
    }
    if (isCallOf(node, "_reconstruct")) {
        const Node state = node.state();
        return {pickledType(state.item(2)), state.item(1).counts(), state.item(4), state.item(3).isTrue(), {}};
    }
    return {};
}

Shape permuted(const Shape& items, const Shape& order, const std::string& where)
{
    Shape axes(items.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(order, axes)) {
        throw malformed(where, "a NumPy array has an impossible order of axes");
    }
    std::ranges::transform(order, axes.begin(), [&](std::uint64_t axis) { return items[axis]; });
    return axes;
}

} // namespace

std::optional<ElementType> parseDescr(std::string_view descr)
{
    const bool bigEndian = descr.starts_with('>');
    descr.remove_prefix(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* found = std::ranges::find(codes, descr, &Code::first);
    return found == codes.end() ? std::nullopt : std::optional(ElementType{found->second, bigEndian});
}

std::optional<std::string> descrOf(DType dtype)
{
    const auto* found = std::ranges::find(codes, dtype, &Code::second);
    if (found == codes.end()) {
        return std::nullopt;
    }
    return fmt::format("{}{}", itemSize(dtype) == 1 ? '|' : '<', found->first);
}

SourcePtr arraySource(ElementType type, Shape shape, const Shape& strides, ByteSourcePtr bytes, std::uint64_t offset)
{
    try {
        checkRange(*bytes, offset, byteCount(type.dtype, elementCount(shape)));
    } catch (const Error& truncated) {
        return unreadableSource(type.dtype, std::move(shape), truncated);
    }
    SourcePtr stored = denseSource(type.dtype, shape, std::move(bytes), offset);
    stored = viewSource(std::move(stored), std::move(shape), 0, strides);
    return type.bigEndian ? byteSwappedSource(std::move(stored)) : stored;
}

SourcePtr pickledArray(Node node, const std::string& where)
{
    const PickledArray array = describe(node);
    // Python 2 wrote the bytes as a str.
    if (!array.type || !array.shape || (array.data.kind() != Kind::Bytes && array.data.kind() != Kind::Text)) {
        return nullptr;
    }
    Shape shape = *array.shape;
    const std::uint64_t size = declaredBytes(where, {}, array.type->dtype, shape);
    Shape strides = array.columnMajor ? columnMajorStrides(shape) : rowMajorStrides(shape);
    if (array.axisOrder) {
        shape = permuted(shape, *array.axisOrder, where);
        strides = permuted(strides, *array.axisOrder, where);
    }
    return arraySource(*array.type, std::move(shape), strides, array.data.bytes(size), 0);
}

std::optional<Value> pickledScalar(Node node)
{
    if (!isCallOf(node, "scalar")) {
        return std::nullopt;
    }
    const std::optional<ElementType> type = pickledType(node.arguments().item(0));
    std::string bytes(node.arguments().item(1).text());
    if (!type || !isPlain(type->dtype) || bytes.size() != itemSize(type->dtype)) {
        return std::nullopt;
    }
    if (type->bigEndian) {
        std::ranges::reverse(bytes);
    }
    const auto* data = reinterpret_cast<const std::byte*>(bytes.data());
    if (isFloat(type->dtype)) {
        return Value(doubleAt(type->dtype, data));
    }
    if (type->dtype == Bool) {
        return Value(bytes[0] != 0);
    }
    return visitInteger(type->dtype, [&]<typename T>(T) { return Value(loadAs<T>(data)); });
}

} // namespace wscope::numpy
