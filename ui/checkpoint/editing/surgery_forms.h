#pragma once

#include "ui/checkpoint/editing/edit_target.h"

/// The forms of the edits that change a whole model. Each says what it will do before it is made.
namespace wscope::ui {

void askToKeepLayers(const EditTarget& target);
void askToKeepExperts(const EditTarget& target);
void askToResizeVocabulary(const EditTarget& target);
void askToMergeAdapter(const EditTarget& target);

} // namespace wscope::ui
