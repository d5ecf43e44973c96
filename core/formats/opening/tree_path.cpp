#include "core/formats/opening/tree_path.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

template <typename T>
T elementOf(const SourcePtr& source, DType dtype, std::uint64_t position = 0)
{
    T element{};
    castSource(source, dtype)->read({position, 1}, std::as_writable_bytes(std::span(&element, 1)));
    return element;
}

} // namespace

TreePath TreePath::child(std::string_view name, StepKind kind) const
{
    // Every leaf below repeats this path, so a long one multiplies.
    constexpr std::size_t longestKey = 4096;
    if (key.size() + name.size() > longestKey) {
        throw pastLimit({}, "bytes in a key", longestKey);
    }
    TreePath path = *this;
    appendStep(path.key, path.nesting, kind, name);
    return path;
}

void addTensorAt(const TreePath& path, SourcePtr source, CheckpointBuilder& builder)
{
    builder.addTensor(
        makeTensor(path.nesting.empty() ? "tensor" : path.key, std::move(source), compacted(path.nesting)));
}

void addValueAt(const TreePath& path, Value value, CheckpointBuilder& builder)
{
    if (builder.checkpoint.values.size() >= limits::tensorCount) {
        throw pastLimit(builder.checkpoint.location, "plain values", limits::tensorCount);
    }
    builder.checkpoint.values.push_back({.key = path.nesting.empty() ? "value" : path.key,
                                         .nesting = compacted(path.nesting),
                                         .value = std::move(value)});
}

void addJsonAt(const TreePath& path, const Value& document, CheckpointBuilder& builder)
{
    constexpr std::size_t longestFlattenedList = 1024;
    if (!document.fields().empty()) {
        for (const auto& [name, field] : document.fields()) {
            addJsonAt(path.child(name), field, builder);
        }
    } else if (!document.items().empty() && document.items().size() <= longestFlattenedList) {
        for (std::size_t i = 0; i < document.items().size(); ++i) {
            addJsonAt(path.child(std::to_string(i), StepKind::ListItem), document.items()[i], builder);
        }
    } else {
        addValueAt(path, document, builder);
    }
}

DType arrayDTypeNamed(std::string_view name)
{
    const auto found = std::ranges::find(allDTypes(), name, &DTypeInfo::name);
    const bool isKnown = found != allDTypes().end() && (isPlain(found->dtype) || found->kind == DTypeKind::Complex);
    return isKnown ? found->dtype : DType::Unknown;
}

SourcePtr sourceOfUnknownType(const std::string& where, std::string_view key, std::string_view type, Shape shape)
{
    declaredBytes(where, key, DType::UInt8, shape);
    return unreadableSource(DType::Unknown, std::move(shape),
                            {ErrorKind::Unsupported, where,
                             fmt::format("{} has the type {}, which cannot be read", inQuotes(key), inQuotes(type)),
                             "convert it with the program that wrote it"});
}

SourcePtr exactSource(std::string_view key, DType dtype, Shape shape, ByteSourcePtr bytes)
{
    const std::uint64_t needed = declaredBytes(bytes->name(), key, dtype, shape);
    if (needed != bytes->size()) {
        const std::string cause = fmt::format("{} has {} bytes, but {} {} takes {}", inQuotes(key), bytes->size(),
                                              nameOf(dtype), formatShape(shape), needed);
        return unreadableSource(dtype, std::move(shape), malformed(bytes->name(), cause));
    }
    return denseSource(dtype, std::move(shape), std::move(bytes));
}

Value scalarOf(const SourcePtr& source)
{
    if (const Error* problem = source->problem(); problem != nullptr && problem->kind() != ErrorKind::Unsupported) {
        throw Error(*problem);
    }
    if (source->problem() != nullptr || source->elements() != 1) {
        return Value::foreign("a number that cannot be read");
    }
    switch (infoOf(source->dtype()).kind) {
    case DTypeKind::Bool:
        return elementOf<std::uint8_t>(source, DType::Bool) != 0;
    case DTypeKind::Signed:
        return elementOf<std::int64_t>(source, DType::Int64);
    case DTypeKind::Unsigned:
        return elementOf<std::uint64_t>(source, DType::UInt64);
    case DTypeKind::Complex: {
        const SourcePtr parts = makeTensor({}, source).values;
        return Value::tuple({elementOf<double>(parts, DType::Float64), elementOf<double>(parts, DType::Float64, 1)});
    }
    default:
        return elementOf<double>(source, DType::Float64);
    }
}

Value textOrBytes(std::string content)
{
    return validUtf8(content) == content ? Value(std::move(content)) : Value::bytes(std::move(content));
}

} // namespace wscope
