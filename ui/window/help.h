#pragma once

class QWidget;

namespace wscope::ui {

/// What cannot be found in a menu.
void showKeysAndGestures(QWidget* parent);
void showAbout(QWidget* parent);

} // namespace wscope::ui
