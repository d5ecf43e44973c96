#pragma once

#include <QLineEdit>

namespace wscope::ui {

/// A line that is typed over a cell. Enter takes it, Esc or a click elsewhere drops it, and it deletes itself.
class InlineEditor : public QLineEdit {
    Q_OBJECT

public:
    InlineEditor(QWidget* viewport, const QRect& cell, const QString& text);

    void dismiss();

signals:
    void entered(const QString& text);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
};

} // namespace wscope::ui
