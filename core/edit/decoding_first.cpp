#include "core/edit/decoding_first.h"

#include "core/checkpoint/encoding.h"
#include "core/edit/casting.h"
#include "core/quantization/declaration.h"

#include <algorithm>

namespace wscope {
namespace {

using KeyMap = std::unordered_map<std::string, std::string>;

bool namesOwnKeys(const EditField& field)
{
    return field.type == FieldType::Key || field.type == FieldType::Keys;
}

Value withKeysMapped(const EditKind& kind, Value arguments, const KeyMap& keys)
{
    const auto mapped = [&](const Value& key) { return keys.contains(key.text()) ? Value(keys.at(key.text())) : key; };
    for (const EditField& field : kind.fields) {
        if (const Value given = arguments[field.name]; namesOwnKeys(field) && given.isSequence()) {
            Value::Items items;
            std::ranges::transform(given.items(), std::back_inserter(items), mapped);
            arguments = arguments.with(field.name, Value::list(std::move(items)));
        } else if (namesOwnKeys(field) && given.isText()) {
            arguments = arguments.with(field.name, mapped(given));
        }
    }
    return arguments;
}

std::vector<std::string> keysIn(const EditKind& kind, const Value& arguments)
{
    std::vector<std::string> keys;
    for (const EditField& field : kind.fields) {
        const Value& given = arguments[field.name];
        if (namesOwnKeys(field) && given.items().empty()) {
            keys.push_back(given.text()); // An empty list means everything.
        } else if (namesOwnKeys(field)) {
            std::ranges::transform(given.items(), std::back_inserter(keys), &Value::text);
        }
    }
    return keys;
}

} // namespace

void decodeWeights(Checkpoint& checkpoint, const std::function<bool(const Tensor&)>& isWanted)
{
    const DType dtype = computingDTypeOf(checkpoint);
    std::vector<std::optional<DType>> dtypes;
    std::vector<std::string> keys;
    for (const Tensor& tensor : checkpoint.tensors) {
        dtypes.push_back(tensor.isEncoded() && isWanted(tensor) ? std::optional(dtype) : std::nullopt);
        if (dtypes.back()) {
            keys.push_back(logicalKeyOf(tensor));
        }
    }
    if (keys.empty()) {
        return;
    }
    castTensors(checkpoint, dtypes, std::nullopt);
    notePartlyQuantized(checkpoint, keys);
}

Value prepareQuantizedWeights(Checkpoint& checkpoint, const EditKind& kind, const Value& arguments)
{
    if (kind.apply == nullptr || std::ranges::none_of(checkpoint.tensors, &Tensor::isEncoded)) {
        return arguments;
    }
    KeyMap toLogical;
    KeyMap toStored;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (std::string logical = logicalKeyOf(tensor); logical != tensor.key) {
            toStored.emplace(logical, tensor.key);
            toLogical.emplace(tensor.key, std::move(logical));
        }
    }
    if (!kind.changesValues) {
        return withKeysMapped(kind, arguments, toStored);
    }
    Value logical = withKeysMapped(kind, arguments, toLogical);
    const std::vector<std::string> keys = keysIn(kind, logical);
    operations::KeySet named(keys);
    decodeWeights(checkpoint, [&](const Tensor& weight) { return named.covers(logicalKeyOf(weight)); });
    return logical;
}

} // namespace wscope
