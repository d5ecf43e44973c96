#pragma once

#include "core/edit/recipe.h"

/// Unsaved edits are kept in the user's data folder as they are made, to be offered back after a crash.
namespace wscope::ui {

/// An empty recipe forgets them.
void keepUnsavedEdits(const std::string& location, const Recipe& recipe);

/// Moves what is kept onto a pile that new edits do not touch, where it stays until the user has decided.
void setUnsavedEditsAside(const std::string& location);
/// The newest on the pile. Empty if there is none, or if it cannot be read.
Recipe editsSetAside(const std::string& location);
void dropEditsSetAside(const std::string& location);

} // namespace wscope::ui
