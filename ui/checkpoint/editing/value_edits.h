#pragma once

#include "ui/checkpoint/editing/edit_target.h"

/// Each opens the dialog for one edit of values.
namespace wscope::ui {

void askToFill(const EditTarget& target);
void askToScale(const EditTarget& target);
void askToClamp(const EditTarget& target);
void askToReplaceNotFinite(const EditTarget& target);
/// With no `value`, it adds one.
void askToSetValue(QWidget* parent, Document& document, const PlainValue* value);

} // namespace wscope::ui
