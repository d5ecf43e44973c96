#pragma once

#include "core/edit/operations.h"
#include "core/edit/renaming.h"

#include <span>
#include <string_view>
#include <vector>

namespace wscope {

/// What a field holds. The type decides how a recipe's JSON is checked, and which control the window shows.
enum class FieldType {
    Key,
    Keys,
    KeyInFile, // a key of the checkpoint that the edit's Path field names
    Text,
    Rule, // REGEX=>REPLACEMENT
    Path,
    DTypeName,
    Axis,
    Size,
    Sizes,
    NewShape, // sizes, of which one may be -1
    Number,
    Flag,
};

struct EditField {
    std::string_view name;
    FieldType type;
    /// The form asks for the field under this label. Without one, the field is taken from the selection.
    std::string_view label;
    /// The text that the form starts with. "{key}", "{shape}", "{origin}" and "{length}" describe the selected
    /// tensor, and a negative axis counts from the end.
    std::string_view initial;
    std::string_view placeholder;
    bool isOptional = false;
};

/// What must be selected for the window to offer an edit.
enum class EditNeeds { Nothing, SomeKeys, OneKey, Tensor, OneAxis, TwoAxes };

/// How the window offers an edit. An edit whose fields have no labels is made at once, with no form.
struct EditForm {
    std::string_view menu;   // a submenu of Edit, or empty
    std::string_view action; // empty if the edit has no entry of its own
    EditNeeds needs = EditNeeds::Nothing;
    std::string_view title;
    std::string_view verb;
    std::string_view note;
    std::string_view shortcut;
};

/// All that is known of one kind of edit. Its recipe step, its form and its row in docs/recipes.md follow from this.
struct EditKind {
    std::string_view name;
    operations::Operation* apply = nullptr;
    /// An edit that only renames has this in place of `apply`, and its form previews the new keys.
    Renamer (*renamer)(const operations::Arguments&) = nullptr;
    /// It works on the values of the tensors that it names, so quantized ones are decoded first.
    bool changesValues = false;
    std::vector<EditField> fields;
    /// The line in the history. Braces name a field, and text in brackets is left out if its field is unset.
    std::string_view description;
    std::string_view manual;
    EditForm form;
};

/// In the order of the Edit menu.
std::span<const EditKind> allEditKinds();
/// Null if no edit has this name.
const EditKind* findEditKind(std::string_view name);
/// Refuses an edit of an unknown kind, or with a field that is unknown, missing or of the wrong type.
const EditKind& checkedKindOf(const Edit& edit);
/// Takes one value for each of the kind's fields, in their order. Optional fields at the end may go without.
Edit editOf(const EditKind& kind, std::vector<Value> values);

} // namespace wscope
