#include "core/edit/edits.h"

#include "core/edit/kinds.h"

namespace wscope::edits {
namespace {

template <typename T>
Value listOf(const std::vector<T>& items)
{
    return Value::list(Value::Items(items.begin(), items.end()));
}

Value orNone(std::optional<double> number)
{
    return number ? Value(*number) : Value();
}

Edit step(std::string_view kind, std::vector<Value> values)
{
    return editOf(*findEditKind(kind), std::move(values));
}

} // namespace

Edit rename(const std::string& from, const std::string& to)
{
    return step("rename", {from, to});
}

Edit renameByRule(const std::string& rule)
{
    return step("rename_by_rule", {rule});
}

Edit stripPrefix(const std::string& prefix)
{
    return step("strip_prefix", {prefix});
}

Edit addPrefix(const std::string& prefix)
{
    return step("add_prefix", {prefix});
}

Edit stripWrappers()
{
    return step("strip_wrappers", {});
}

Edit remove(const Keys& keys)
{
    return step("delete", {listOf(keys)});
}

Edit keepOnly(const Keys& keys)
{
    return step("keep_only", {listOf(keys)});
}

Edit cast(const Keys& keys, DType dtype, bool clamp)
{
    return step("cast", {listOf(keys), nameOf(dtype), clamp});
}

Edit transpose(const std::string& key, std::size_t axisA, std::size_t axisB)
{
    return step("transpose", {key, axisA, axisB});
}

Edit reshape(const std::string& key, const std::vector<std::int64_t>& shape)
{
    return step("reshape", {key, listOf(shape)});
}

Edit slice(const std::string& key, std::size_t axis, std::uint64_t start, std::uint64_t stop)
{
    return step("slice", {key, axis, start, stop});
}

Edit pad(const std::string& key, std::size_t axis, std::uint64_t size, double value)
{
    return step("pad", {key, axis, size, value});
}

Edit tie(const std::string& key, const std::string& to)
{
    return step("tie", {key, to});
}

Edit untie(const std::string& key)
{
    return step("untie", {key});
}

Edit importTensor(const std::string& key, const std::string& location, const std::string& fromKey)
{
    return step("import", {key, location, fromKey});
}

Edit blend(const Keys& keys, const std::string& location, double weight)
{
    return step("blend", {listOf(keys), location, weight});
}

Edit mergeLora(const std::string& adapterLocation, double scale, bool skipMissing, const Shape& layers)
{
    // A plain merge has none of the later fields, so that every release can replay it.
    if (scale == 1 && !skipMissing && layers.empty()) {
        return step("merge_lora", {adapterLocation});
    }
    return step("merge_lora", {adapterLocation, scale, skipMissing, layers.empty() ? Value() : listOf(layers)});
}

Edit keepLayers(const Shape& layers, const std::string& stack)
{
    return step("keep_layers", {listOf(layers), stack.empty() ? Value() : Value(stack)});
}

Edit keepExperts(const Shape& experts)
{
    return step("keep_experts", {listOf(experts)});
}

Edit resizeVocabulary(std::uint64_t size)
{
    return step("resize_vocabulary", {size});
}

Edit fill(const std::string& key, const Shape& start, const Shape& sizes, const std::string& number)
{
    return step("fill", {key, listOf(start), listOf(sizes), number});
}

Edit setElement(const std::string& key, const Shape& index, const std::string& number)
{
    return fill(key, index, Shape(index.size(), 1), number);
}

Edit scale(const Keys& keys, double factor)
{
    return step("scale", {listOf(keys), factor});
}

Edit clamp(const Keys& keys, std::optional<double> low, std::optional<double> high)
{
    return step("clamp", {listOf(keys), orNone(low), orNone(high)});
}

Edit replaceNotFinite(const Keys& keys, std::optional<double> nan, std::optional<double> inf,
                      std::optional<double> negativeInf)
{
    return step("replace_not_finite", {listOf(keys), orNone(nan), orNone(inf), orNone(negativeInf)});
}

Edit setValue(const std::string& key, const std::string& text)
{
    return step("set", {key, text});
}

Edit unsetValue(const std::string& key)
{
    return step("unset", {key});
}

} // namespace wscope::edits
