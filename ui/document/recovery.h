#pragma once

#include "core/edit/recipe.h"

/// Unsaved edits are kept in the user's data folder as they are made, to be offered back after a crash.
namespace wscope::ui {

/// An empty recipe forgets them.
void keepUnsavedEdits(const std::string& location, const Recipe& recipe);
/// Empty if there are none, or if what was kept cannot be read.
Recipe unsavedEditsOf(const std::string& location);

} // namespace wscope::ui
