#pragma once

#include <string>
#include <string_view>

namespace wscope::ui {

/// What was typed or pasted, cleaned up. A path becomes absolute, as recent files, unsaved edits and recipes outlive
/// the working folder.
std::string fullLocation(std::string_view pasted);
/// A short name for a tab: the file or folder, or the model that a hub-cache folder stands for.
std::string titleOf(std::string_view location);

} // namespace wscope::ui
