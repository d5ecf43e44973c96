#include "core/edit/edits.h"

#include "core/io/location.h"

#include <filesystem>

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

/// A recipe is replayed from other folders.
Value pathOf(const std::string& typed)
{
    // A web address loses its password and query, which may be secrets.
    const std::string tidy = normaliseLocation(typed);
    const std::string location = tidy.starts_with("http") ? resolveLocation(tidy) : tidy;
    return isRemote(location) || location.empty() ? location : std::filesystem::absolute(location).string();
}

Edit step(std::string operation, Value::Fields fields)
{
    return {std::move(operation), Value::dict(std::move(fields))};
}

} // namespace

Edit rename(const std::string& from, const std::string& to)
{
    return step("rename", {{"from", from}, {"to", to}});
}

Edit renameByRule(const std::string& rule)
{
    return step("rename_by_rule", {{"rule", rule}});
}

Edit stripPrefix(const std::string& prefix)
{
    return step("strip_prefix", {{"prefix", prefix}});
}

Edit addPrefix(const std::string& prefix)
{
    return step("add_prefix", {{"prefix", prefix}});
}

Edit stripWrappers()
{
    return step("strip_wrappers", {});
}

Edit remove(const Keys& keys)
{
    return step("delete", {{"keys", listOf(keys)}});
}

Edit keepOnly(const Keys& keys)
{
    return step("keep_only", {{"keys", listOf(keys)}});
}

Edit cast(const Keys& keys, DType dtype, bool clamp)
{
    return step("cast", {{"keys", listOf(keys)}, {"dtype", nameOf(dtype)}, {"clamp", clamp}});
}

Edit transpose(const std::string& key, std::size_t axisA, std::size_t axisB)
{
    return step("transpose", {{"key", key}, {"axis", axisA}, {"with_axis", axisB}});
}

Edit reshape(const std::string& key, const std::vector<std::int64_t>& shape)
{
    return step("reshape", {{"key", key}, {"shape", listOf(shape)}});
}

Edit slice(const std::string& key, std::size_t axis, std::uint64_t start, std::uint64_t stop)
{
    return step("slice", {{"key", key}, {"axis", axis}, {"start", start}, {"stop", stop}});
}

Edit pad(const std::string& key, std::size_t axis, std::uint64_t size, double value)
{
    return step("pad", {{"key", key}, {"axis", axis}, {"size", size}, {"value", value}});
}

Edit tie(const std::string& key, const std::string& to)
{
    return step("tie", {{"key", key}, {"to", to}});
}

Edit untie(const std::string& key)
{
    return step("untie", {{"key", key}});
}

Edit importTensor(const std::string& key, const std::string& location, const std::string& fromKey)
{
    return step("import", {{"key", key}, {"path", pathOf(location)}, {"from_key", fromKey}});
}

Edit blend(const Keys& keys, const std::string& location, double weight)
{
    return step("blend", {{"keys", listOf(keys)}, {"path", pathOf(location)}, {"weight", weight}});
}

Edit mergeLora(const std::string& adapterLocation)
{
    return step("merge_lora", {{"path", pathOf(adapterLocation)}});
}

Edit fill(const std::string& key, const Shape& start, const Shape& sizes, const std::string& number)
{
    return step("fill", {{"key", key}, {"start", listOf(start)}, {"sizes", listOf(sizes)}, {"value", number}});
}

Edit setElement(const std::string& key, const Shape& index, const std::string& number)
{
    return fill(key, index, Shape(index.size(), 1), number);
}

Edit scale(const Keys& keys, double factor)
{
    return step("scale", {{"keys", listOf(keys)}, {"factor", factor}});
}

Edit clamp(const Keys& keys, std::optional<double> low, std::optional<double> high)
{
    return step("clamp", {{"keys", listOf(keys)}, {"min", orNone(low)}, {"max", orNone(high)}});
}

Edit replaceNotFinite(const Keys& keys, std::optional<double> nan, std::optional<double> inf,
                      std::optional<double> negativeInf)
{
    return step(
        "replace_not_finite",
        {{"keys", listOf(keys)}, {"nan", orNone(nan)}, {"inf", orNone(inf)}, {"negative_inf", orNone(negativeInf)}});
}

Edit setValue(const std::string& key, const std::string& text)
{
    return step("set", {{"key", key}, {"value", text}});
}

Edit unsetValue(const std::string& key)
{
    return step("unset", {{"key", key}});
}

} // namespace wscope::edits
