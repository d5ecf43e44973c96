#pragma once

#include "core/edit/kinds.h"
#include "ui/checkpoint/editing/edit_target.h"

namespace wscope::ui {

/// Gives a field's value as it now stands in the form. It throws an Error if that cannot be read.
using FieldReader = std::function<Value()>;

/// Adds the control that suits the field's type.
FieldReader addControl(FormDialog& dialog, const EditField& field, EditNeeds needs, const EditTarget& target);
/// The value of a field that the form does not ask for.
Value selectedValue(const EditField& field, const EditTarget& target);
/// Throws, naming the field, if it is empty.
std::string requiredText(const QLineEdit* field);

} // namespace wscope::ui
