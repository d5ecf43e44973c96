#pragma once

#include "ui/checkpoint/editing/edit_target.h"

/// Each opens the dialog for one edit of keys.
namespace wscope::ui {

void askToRenameByPattern(const EditTarget& target);
void askToChangePrefix(const EditTarget& target);
void askToMove(const EditTarget& target);

} // namespace wscope::ui
