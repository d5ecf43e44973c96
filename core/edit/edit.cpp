#include "core/edit/edit.h"

#include "core/base/digest.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/edit/operations.h"
#include "core/edit/renaming.h"
#include "core/io/location.h"
#include "core/quantization/scales.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

struct Kind {
    std::string_view name;
    operations::Operation* apply; // null for those that only rename
    /// With each of its fields in braces. Text in brackets is left out if its field is unset or false.
    std::string_view description;
};

constexpr auto kinds = std::to_array<Kind>({
    {"rename", nullptr, "Rename {from} to {to}"},
    {"rename_by_rule", nullptr, "Rename by the rule {rule}"},
    {"strip_prefix", nullptr, "Strip the prefix {prefix}"},
    {"add_prefix", nullptr, "Add the prefix {prefix}"},
    {"strip_wrappers", nullptr, "Strip wrapper prefixes"},
    {"delete", operations::remove, "Delete {keys}"},
    {"keep_only", operations::keepOnly, "Keep only {keys}"},
    {"cast", operations::cast, "Cast {keys} to {dtype}[, clamping{clamp}]"},
    {"transpose", operations::transpose, "Transpose axes {axis} and {with_axis} of {key}"},
    {"reshape", operations::reshape, "Reshape {key} to {shape}"},
    {"slice", operations::slice, "Slice axis {axis} of {key} to {start}:{stop}"},
    {"pad", operations::pad, "Pad axis {axis} of {key} to {size}[ with {value}]"},
    {"tie", operations::tie, "Tie {key} to {to}"},
    {"untie", operations::untie, "Untie {key}"},
    {"import", operations::importTensor, "Take {key} from [{from_key} in ]{path}"},
    {"blend", operations::blend, "Blend {keys} with {path} by {weight}"},
    {"merge_lora", operations::mergeLora, "Merge the LoRA adapter {path}"},
    {"fill", operations::fill, "Set {key} at {start}[, over {sizes},] to {value}"},
    {"scale", operations::scale, "Scale {keys} by {factor}"},
    {"clamp", operations::clamp, "Clamp {keys}[ from {min}][ up to {max}]"},
    {"replace_not_finite", operations::replaceNotFinite,
     "Replace in {keys}[ · NaN with {nan}][ · Inf with {inf}][ · -Inf with {negative_inf}]"},
    {"set", operations::setValue, "Set {key} to {value}"},
    {"unset", operations::unsetValue, "Unset {key}"},
});

const Kind* kindOf(const Edit& edit)
{
    const auto* found = std::ranges::find(kinds, edit.operation, &Kind::name);
    return found == kinds.end() ? nullptr : found;
}

/// Empty if there is nothing to say of it.
std::optional<std::string> describeField(std::string_view name, const Value& value)
{
    if (name == "keys") {
        std::vector<std::string> keys;
        for (const Value& key : value.items()) {
            keys.push_back(key.text().empty() ? "everything" : key.text());
        }
        return keys.empty() ? "everything" : listOf(keys, 2);
    }
    const bool isOneElement =
        name == "sizes" && std::ranges::all_of(value.items(), [](const Value& size) { return size == Value(1); });
    if (value.isNone() || value == Value(false) || value == Value("") || isOneElement) {
        return std::nullopt;
    }
    return value.isTrue() ? "" : name == "path" ? baseName(value.text()) : value.display(name == "value" ? 40 : 200);
}

/// Nothing if `strict` and a field has nothing to say.
std::optional<std::string> expand(std::string_view pattern, const Value& fields, bool strict)
{
    std::string text;
    for (std::size_t open = 0; (open = pattern.find_first_of("{[")) != std::string_view::npos;) {
        const std::size_t close = pattern.find(pattern[open] == '{' ? '}' : ']', open);
        const std::string_view inside = pattern.substr(open + 1, close - open - 1);
        const std::optional<std::string> part =
            pattern[open] == '{' ? describeField(inside, fields[inside]) : expand(inside, fields, true);
        if (!part && strict) {
            return std::nullopt;
        }
        text.append(pattern.substr(0, open)).append(part.value_or(pattern[open] == '{' ? "“”" : ""));
        pattern.remove_prefix(close + 1);
    }
    return text.append(pattern);
}

/// A misspelt field must not pass for one that was left out.
const Kind& checkedKindOf(const Edit& edit)
{
    const Kind* kind = kindOf(edit);
    if (kind == nullptr) {
        operations::refuse(fmt::format("there is no edit called '{}'", edit.operation),
                           "check its spelling, or use a newer Weightscope");
    }
    for (const auto& [name, value] : edit.arguments.fields()) {
        if (!contains(kind->description, "{" + name + "}")) {
            operations::refuse(fmt::format("'{}' takes no field '{}'", edit.operation, name), "check its spelling");
        }
    }
    return *kind;
}

/// Each edit wraps the source before it, and a read holds a buffer and a stack frame for every one.
void requireShallowSources(const Checkpoint& checkpoint)
{
    constexpr std::size_t mostLayers = 500;
    for (const Tensor& tensor : checkpoint.tensors) {
        const TensorSource* source = tensor.stored.get();
        for (std::size_t layers = 0; const auto* derived = dynamic_cast<const DerivedSource*>(source); ++layers) {
            if (layers == mostLayers) {
                operations::refuse(fmt::format("'{}' has been through {} already", tensor.key, countOf(layers, "edit")),
                                   "save the checkpoint, and go on from the saved one");
            }
            source = derived->inner().get();
        }
    }
}

} // namespace

Checkpoint applyEdit(Checkpoint checkpoint, const Edit& edit, const Job& job)
{
    const Kind& kind = checkedKindOf(edit);
    if (kind.apply != nullptr) {
        kind.apply(checkpoint, operations::Arguments(edit.arguments), job);
        requireShallowSources(checkpoint);
    } else if (renameKeys(checkpoint, *renamerOf(edit), StateFollows::Yes) == 0) {
        operations::refuse("no key would change");
    }
    attachScales(checkpoint);
    checkpoint.editDigest = Sha256()
                                .addField(checkpoint.editDigest)
                                .addField(edit.operation)
                                .addField(toJson(edit.arguments, JsonStyle::Python))
                                .finish();
    return checkpoint;
}

std::string describe(const Edit& edit)
{
    const Kind* kind = kindOf(edit);
    return kind != nullptr ? *expand(kind->description, edit.arguments, false) : edit.operation;
}

std::vector<bool> editedTensors(const Checkpoint& original, const Checkpoint& edited)
{
    const TensorIndex index(original);
    std::vector<bool> changed;
    changed.reserve(edited.tensors.size());
    for (const Tensor& tensor : edited.tensors) {
        const std::optional<std::size_t> before = index.find(tensor.key);
        changed.push_back(!before || original.tensors[*before].stored != tensor.stored ||
                          original.tensors[*before].values != tensor.values);
    }
    return changed;
}

} // namespace wscope
