#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/edit/edited_sources.h"
#include "core/edit/edits.h"
#include "core/edit/operations.h"
#include "core/formats/opening/folder.h"
#include "core/kernels/elements.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace wscope::operations {
namespace {

using Kind = Value::Kind;

constexpr std::string_view metadataRoot = "__metadata__";

/// Reads typed text as a JSON or Python literal. Text that is neither stays text.
Value guessed(const std::string& text)
{
    const std::string word(trim(text));
    const std::string lower = toLower(word);
    if (lower == "true" || lower == "false" || word == "None") {
        return word == "None" ? Value() : Value(lower == "true");
    }
    try {
        const bool isTuple = word.starts_with('(') && word.ends_with(')');
        return parseJson(isTuple ? "[" + word.substr(1, word.size() - 2) + "]" : word, "");
    } catch (const Error&) {
        const std::optional<double> number = parseNumber(word);
        return number ? Value(*number) : Value(text);
    }
}

/// `value` in the type of `model`, within the range of a GGUF type if one is given.
Value conformed(const Value& value, const Value& model, const std::string& storedType, const std::string& key)
{
    const auto mismatch = [&] {
        refuse(fmt::format("'{}' holds {} {}, and {} is not one", key, model.typeName() == "int" ? "an" : "a",
                           model.typeName(), value.display(60)),
               "unset it first to give it another type");
    };
    if (model.isSequence()) {
        if (!value.isSequence()) {
            mismatch();
        }
        Value::Items items;
        for (const Value& item : value.items()) {
            const Value like =
                model.items().empty() ? Value() : model.items()[std::min(items.size(), model.items().size() - 1)];
            items.push_back(conformed(item, like, storedType, key));
        }
        return model.kind() == Kind::Tuple ? Value::tuple(std::move(items)) : Value::list(std::move(items));
    }
    const std::optional<DType> dtype = parseDType(storedType);
    if (dtype && isPlain(*dtype) && *dtype != DType::Bool && value.number()) {
        const auto element = elementOf(*dtype, value.display());
        if (isFloat(*dtype)) {
            return doubleAt(*dtype, element.data());
        }
        const AnyInteger held = integerAt(*dtype, element.data());
        return held < 0 ? Value(static_cast<std::int64_t>(held)) : Value(static_cast<std::uint64_t>(held));
    }
    if (model.kind() == Kind::Float && value.number()) {
        return *value.number();
    }
    if (model.kind() == Kind::Bool && (value == Value(0) || value == Value(1))) {
        return value == Value(1);
    }
    if (const double number = value.number().value_or(0.5); model.typeName() == "int" && value.kind() == Kind::Float &&
                                                            std::abs(number) < 0x1p53 && number == std::trunc(number)) {
        return static_cast<std::int64_t>(number);
    }
    if (!model.isNone() && model.typeName() != value.typeName()) {
        mismatch();
    }
    return value;
}

/// Returns `old` with the item at `path`, such as "1" or "0.lr", set from text. An empty path means `old` itself.
Value replaced(const Value& old, std::string_view path, const std::string& text, const std::string& storedType,
               const std::string& key)
{
    if (path.empty()) {
        if (old.kind() == Kind::Foreign || old.kind() == Kind::Bytes) {
            refuse(fmt::format("'{}' is not plain data, and cannot be typed in", key));
        }
        return old.isText() ? Value(text) : conformed(guessed(text), old, storedType, key);
    }
    const std::size_t dot = std::min(path.find('.'), path.size());
    const std::string_view rest = path.substr(std::min(dot + 1, path.size()));
    if (const Value* field = old.find(path.substr(0, dot))) {
        return old.with(path.substr(0, dot), replaced(*field, rest, text, storedType, key));
    }
    const auto position = static_cast<std::size_t>(parseInteger(path.substr(0, dot)).value_or(-1));
    if (position >= old.items().size()) {
        refuse(fmt::format("there is no value '{}'", key));
    }
    Value::Items items(old.items().begin(), old.items().end());
    items[position] = replaced(items[position], rest, text, storedType, key);
    return old.kind() == Kind::Tuple ? Value::tuple(std::move(items)) : Value::list(std::move(items));
}

/// Finds the value with this key, also under __metadata__. For a key such as "betas.1", it finds the sequence.
std::vector<PlainValue>::iterator holderOf(Checkpoint& checkpoint, const std::string& key)
{
    std::vector<PlainValue>& values = checkpoint.values;
    for (const std::string& name : {key, joinKey(metadataRoot, key)}) {
        if (const auto found = std::ranges::find(values, name, &PlainValue::key); found != values.end()) {
            return found;
        }
    }
    return std::ranges::find_if(
        values, [&](const PlainValue& value) { return value.value.isSequence() && isUnder(key, value.key); });
}

/// llama.cpp refuses a key of another type than it expects, and "500000" does not say that it is a float.
std::string ggufTypeOf(const std::string& key, const Value& value)
{
    static const NamePattern floats(R"(.+(?:epsilon|[._]scale|softcapping|clamp_kqv|alibi_bias))"
                                    R"(|.+\.rope\.(?:freq_base.*|scaling\.(?:.*factor|yarn_.+|alpha)))"
                                    R"(|general\.sampling\.(?:temp|.+_p|mirostat_.+|xtc_.+|penalty_repeat))");
    if (value.number() && floats.matches(key)) {
        return "float32";
    }
    if (value.integer() && isUnder(key, "general.sampling")) {
        return "int32";
    }
    const Value& item = value.items().empty() ? value : value.items().front();
    if (const auto whole = item.integer()) {
        if (*whole >= 0 && *whole <= UINT32_MAX && !value.isSequence()) {
            return "uint32";
        }
        return *whole >= INT32_MIN && *whole <= INT32_MAX ? "int32" : "int64";
    }
    if (item.kind() == Kind::Bool) {
        return "bool";
    }
    return item.kind() == Kind::Float ? "float32" : "string";
}

PlainValue newValue(const Checkpoint& checkpoint, const std::string& key, const std::string& text)
{
    PlainValue added{.key = key, .value = guessed(text)};
    const auto shared = [&](const PlainValue& value) {
        return std::ranges::mismatch(value.key, key).in2 - key.begin();
    };
    const auto nearest = std::ranges::max_element(checkpoint.values, {}, shared);
    const bool hasNeighbour =
        nearest != checkpoint.values.end() && contains(key, ".") && isUnder(nearest->key, key.substr(0, key.find('.')));
    const bool inSafetensors = checkpoint.abilities.hasTextMetadata;
    if (checkpoint.abilities.hasTypedMetadata && !isUnder(key, metadataRoot)) {
        added.origin = ValueOrigin::GgufHeader;
        added.storedType = ggufTypeOf(key, added.value);
        added.value = added.storedType == "string" && !added.value.isSequence()
                          ? Value(text)
                          : conformed(added.value, {}, added.storedType, key);
    } else if (hasNeighbour && nearest->origin != ValueOrigin::SafetensorsHeader) {
        added.origin = nearest->origin;
        added.nesting = renamedNesting(nearest->key, nearest->nesting, key);
    } else if (inSafetensors || isUnder(key, metadataRoot)) {
        added = {.key = isUnder(key, metadataRoot) ? key : joinKey(metadataRoot, key),
                 .value = text,
                 .origin = ValueOrigin::SafetensorsHeader};
    }
    return added;
}

} // namespace

void setValue(Checkpoint& checkpoint, const Arguments& arguments, const Job& job)
{
    const std::string& key = arguments.text("key");
    const std::string& text = arguments.text("value");
    if (const Tensor* tensor = checkpoint.findTensor(key)) {
        if (tensor->elements() != 1) {
            refuse(fmt::format("'{}' is a tensor of shape {}, not one value", key, formatIndex(tensor->shape())));
        }
        fill(checkpoint, Arguments(edits::setElement(key, Shape(tensor->shape().size(), 0), text).arguments), job);
    } else if (const auto holder = holderOf(checkpoint, key); holder != checkpoint.values.end()) {
        const std::string_view path =
            isUnder(key, holder->key) ? std::string_view(key).substr(std::min(key.size(), holder->key.size() + 1)) : "";
        holder->value = replaced(holder->value, path, text, holder->storedType, key);
    } else {
        const auto isInside = [&](const auto& entry) { return isUnder(entry.key, key); };
        if (key.empty() || std::ranges::any_of(checkpoint.tensors, isInside) ||
            (!checkpoint.abilities.hasTypedMetadata && std::ranges::any_of(checkpoint.values, isInside))) {
            refuse(fmt::format("'{}' is a group of keys, not one value", key));
        }
        checkpoint.values.push_back(newValue(checkpoint, key, text));
    }
}

void unsetValue(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const std::string& key = arguments.text("key");
    const auto holder = holderOf(checkpoint, key);
    if (holder != checkpoint.values.end() && holder->key.size() >= key.size()) {
        checkpoint.values.erase(holder);
    } else if (key.empty() || std::erase_if(checkpoint.values,
                                            [&](const PlainValue& value) { return isUnder(value.key, key); }) == 0) {
        refuse(fmt::format("there is no value '{}' to unset", key), "list the checkpoint to see its values");
    }
}

} // namespace wscope::operations
