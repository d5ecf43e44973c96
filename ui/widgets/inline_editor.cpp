#include "ui/widgets/inline_editor.h"

#include "ui/widgets/focus.h"

#include <QKeyEvent>

namespace wscope::ui {

InlineEditor::InlineEditor(QWidget* viewport, const QRect& cell, const QString& text)
    : QLineEdit(text, viewport), m_original(text)
{
    cover(cell);
    selectAll();
    show();
    setFocus();
}

void InlineEditor::cover(const QRect& cell)
{
    setGeometry(cell.adjusted(0, -1, 0, 1));
}

void InlineEditor::leave()
{
    finish(text() != m_original);
}

void InlineEditor::finish(bool taken)
{
    if (std::exchange(m_finished, true)) {
        return;
    }
    if (hasFocus()) {
        parentWidget()->setFocus();
    }
    hide();
    deleteLater();
    if (taken) {
        emit entered(text());
    }
}

void InlineEditor::keyPressEvent(QKeyEvent* event)
{
    if (isEnter(*event) || event->key() == Qt::Key_Escape) {
        finish(isEnter(*event));
    } else if (event->key() == Qt::Key_Up || event->key() == Qt::Key_Down) {
        leave();
        event->ignore(); // The view moves on.
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

void InlineEditor::focusOutEvent(QFocusEvent* event)
{
    QLineEdit::focusOutEvent(event);
    if (event->reason() == Qt::MouseFocusReason) {
        leave();
    } else if (event->reason() != Qt::PopupFocusReason && event->reason() != Qt::ActiveWindowFocusReason) {
        finish(false); // The view may be showing something else by now, or be closing.
    }
}

bool InlineEditor::focusNextPrevChild(bool next)
{
    leave();
    emit tabbed(next);
    return true;
}

} // namespace wscope::ui
