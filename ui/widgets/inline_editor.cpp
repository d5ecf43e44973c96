#include "ui/widgets/inline_editor.h"

#include "ui/widgets/focus.h"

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
    if (isEnter(*event)) {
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
