#include "ui/widgets/inline_editor.h"

#include <QKeyEvent>

namespace wscope::ui {

InlineEditor::InlineEditor(QWidget* viewport, const QRect& cell, const QString& text) : QLineEdit(text, viewport)
{
    setGeometry(cell.adjusted(0, -1, 0, 1));
    selectAll();
    show();
    setFocus();
}

void InlineEditor::dismiss()
{
    if (hasFocus()) {
        parentWidget()->setFocus();
    }
    hide();
    deleteLater();
}

void InlineEditor::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        dismiss();
        emit entered(text());
    } else if (event->key() == Qt::Key_Escape) {
        dismiss();
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

void InlineEditor::focusOutEvent(QFocusEvent* event)
{
    QLineEdit::focusOutEvent(event);
    if (event->reason() != Qt::PopupFocusReason) {
        dismiss();
    }
}

} // namespace wscope::ui
