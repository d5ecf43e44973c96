#pragma once

#include "ui/checkpoint/editing/edit_target.h"

namespace wscope::ui {

/// Opens a form with the value's present text, on several lines if it is long. With no `value`, it adds one.
void askToSetValue(QWidget* parent, Document& document, const PlainValue* value);

} // namespace wscope::ui
