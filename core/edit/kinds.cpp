#include "core/edit/kinds.h"

#include "core/io/location.h"

#include <algorithm>
#include <filesystem>
#include <fmt/format.h>

namespace wscope {
namespace {

/// Reading a field as its type refuses any other value.
void requireType(const operations::Arguments& arguments, const EditField& field)
{
    switch (field.type) {
    case FieldType::Key:
    case FieldType::KeyInFile:
    case FieldType::Text:
    case FieldType::Rule:
    case FieldType::Path:
    case FieldType::DTypeName:
        arguments.text(field.name);
        break;
    case FieldType::Keys:
        arguments.texts(field.name);
        break;
    case FieldType::Axis:
    case FieldType::Size:
        arguments.size(field.name);
        break;
    case FieldType::Sizes:
        arguments.sizes(field.name);
        break;
    case FieldType::NewShape:
        arguments.integers(field.name);
        break;
    case FieldType::Number:
        arguments.number(field.name);
        break;
    case FieldType::Flag:
        arguments.flag(field.name);
        break;
    }
}

/// A path becomes absolute, because a recipe is replayed from other folders.
std::string pathForRecipe(const std::string& typed)
{
    // A web address loses its password and query, which may be secrets.
    const std::string tidy = normaliseLocation(typed);
    const std::string location = tidy.starts_with("http") ? resolveLocation(tidy) : tidy;
    return isRemote(location) || location.empty() ? location : std::filesystem::absolute(location).string();
}

} // namespace

const EditKind* findEditKind(std::string_view name)
{
    const std::span<const EditKind> kinds = allEditKinds();
    const auto found = std::ranges::find(kinds, name, &EditKind::name);
    return found == kinds.end() ? nullptr : &*found;
}

const EditKind& checkedKindOf(const Edit& edit)
{
    const EditKind* kind = findEditKind(edit.operation);
    if (kind == nullptr) {
        operations::refuse(fmt::format("there is no edit called '{}'", edit.operation),
                           "check its spelling, or use a newer Weightscope");
    }
    // A misspelt field must not pass for one that was left out.
    for (const auto& [name, value] : edit.arguments.fields()) {
        if (std::ranges::count(kind->fields, name, &EditField::name) == 0) {
            operations::refuse(fmt::format("'{}' takes no field '{}'", edit.operation, name), "check its spelling");
        }
    }
    for (const EditField& field : kind->fields) {
        if (!field.isOptional || !edit.arguments[field.name].isNone()) {
            requireType(operations::Arguments(edit.arguments), field);
        }
    }
    return *kind;
}

Edit editOf(const EditKind& kind, std::vector<Value> values)
{
    Value::Fields fields;
    for (const EditField& field : kind.fields) {
        if (field.isOptional && fields.size() == values.size()) {
            break;
        }
        Value& value = values.at(fields.size());
        fields.emplace_back(field.name, field.type == FieldType::Path ? pathForRecipe(value.text()) : std::move(value));
    }
    return {std::string(kind.name), Value::dict(std::move(fields))};
}

} // namespace wscope
