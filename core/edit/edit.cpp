#include "core/edit/edit.h"

#include "core/base/digest.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/edit/decoding_first.h"
#include "core/edit/kinds.h"
#include "core/edit/operations.h"
#include "core/edit/renaming.h"
#include "core/edit/surgery/renumbering.h"
#include "core/io/location.h"
#include "core/quantization/recognition.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

/// Returns nothing for a field that is unset or has its default, which a description leaves out.
std::optional<std::string> describeField(std::string_view name, const Value& value)
{
    if (name == "keys") {
        std::vector<std::string> keys;
        for (const Value& key : value.items()) {
            keys.push_back(key.text().empty() ? "everything" : key.text());
        }
        return keys.empty() ? "everything" : listOf(keys, 2);
    }
    if ((name == "layers" || name == "experts") && !value.items().empty()) {
        Shape numbers;
        for (const Value& item : value.items()) {
            numbers.push_back(item.unsignedInteger().value_or(0));
        }
        return operations::formatRanges(numbers);
    }
    const bool isOneElement =
        name == "sizes" && std::ranges::all_of(value.items(), [](const Value& size) { return size == Value(1); });
    if (value.isNone() || value == Value(false) || value == Value("") || isOneElement) {
        return std::nullopt;
    }
    if (value.isTrue()) {
        return "";
    }
    if (name == "path") {
        return baseName(value.text());
    }
    return value.display(name == "value" ? 40 : 200);
}

/// Fills in an EditKind's description. With `strict`, it returns nothing if any field in it is unset.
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
    const EditKind& kind = checkedKindOf(edit);
    if (kind.apply != nullptr) {
        const Value arguments = prepareQuantizedWeights(checkpoint, kind, edit.arguments);
        kind.apply(checkpoint, operations::Arguments(arguments), job);
        requireShallowSources(checkpoint);
    } else if (renameKeys(checkpoint, kind.renamer(operations::Arguments(edit.arguments)), StateFollows::Yes) == 0) {
        operations::refuse("no key would change");
    }
    attachEncodings(checkpoint);
    checkpoint.editDigest = Sha256()
                                .addField(checkpoint.editDigest)
                                .addField(edit.operation)
                                .addField(toJson(edit.arguments, JsonStyle::Python))
                                .finish();
    return checkpoint;
}

std::string describe(const Edit& edit)
{
    const EditKind* kind = findEditKind(edit.operation);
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
