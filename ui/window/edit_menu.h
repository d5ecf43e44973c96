#pragma once

#include <QList>

class QAction;
class QMenu;

namespace wscope::ui {

class Commands;

/// Adds every edit to the menu, and returns the top-level actions for a context menu to share.
QList<QAction*> addEditActions(QMenu* menu, Commands& commands);

} // namespace wscope::ui
