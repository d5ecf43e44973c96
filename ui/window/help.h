#pragma once

class QWidget;

namespace wscope::ui {

/// Lists the keys and gestures that no menu shows.
void showKeysAndGestures(QWidget* parent);
void showAbout(QWidget* parent);

} // namespace wscope::ui
