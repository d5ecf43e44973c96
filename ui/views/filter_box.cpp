#include "ui/views/filter_box.h"

#include "ui/support/icons.h"

#include <QKeyEvent>

namespace wscope::ui {

FilterBox::FilterBox(QWidget* list) : m_list(list)
{
    setAccessibleName("Filter");
    setPlaceholderText("Filter: q_proj  *.bias  dtype:bf16");
    setClearButtonEnabled(true);
    addAction(icon("search", Tone::Muted), LeadingPosition);
}

void FilterBox::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Down || event->key() == Qt::Key_Return) {
        m_list->setFocus();
    } else if (event->key() == Qt::Key_Escape) {
        clear();
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

} // namespace wscope::ui
