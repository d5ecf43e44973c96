#pragma once

#include "core/edit/recipe.h"

/// Unsaved edits are kept in the user's data folder as they are made, to be offered back after a crash.
namespace wscope::ui {

/// An empty recipe forgets them.
void keepUnsavedEdits(const std::string& location, const Recipe& recipe);

/// Moves the kept edits onto a pile of files that new edits do not overwrite. They stay there until the user restores
/// or discards them.
void setUnsavedEditsAside(const std::string& location);
/// The newest on the pile. Empty if there is none, or if it cannot be read.
Recipe editsSetAside(const std::string& location);
void dropEditsSetAside(const std::string& location);

} // namespace wscope::ui
