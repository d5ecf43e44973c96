#pragma once

class QKeyEvent;
class QWidget;

/// Working the window by keyboard.
namespace wscope::ui {

/// For a window's focusNextPrevChild. Qt's own order is that in which widgets were made, and many of ours come and go;
/// this goes by the layout as it now stands. False if the widget that has the focus is no longer in sight.
bool moveFocus(QWidget& window, bool forward);
void focusFirst(QWidget& parent);
/// A list or plot has no look of its own for the focus, so it gets a ring until it loses it.
void focusVisibly(QWidget& widget);
/// As the Menu key does, which many keyboards lack.
void openContextMenu(QWidget& widget);
/// Either of the two keys.
bool isEnter(const QKeyEvent& event);

} // namespace wscope::ui
