#pragma once

#include "core/edit/kinds.h"
#include "ui/checkpoint/editing/edit_target.h"

namespace wscope::ui {

/// Whether this is a selection that such an edit can be made to.
bool suits(EditNeeds needs, const Scope& scope);
/// Opens the form that follows from the kind's fields. If it has none to ask for, this makes the edit at once.
void askToEdit(const EditKind& kind, const EditTarget& target);

} // namespace wscope::ui
