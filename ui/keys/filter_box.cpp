#include "ui/keys/filter_box.h"

#include "ui/base/icons.h"
#include "ui/widgets/focus.h"

#include <QKeyEvent>

namespace wscope::ui {

FilterBox::FilterBox(QWidget* list) : m_list(list)
{
    setAccessibleName("Filter");
    setPlaceholderText("Filter: q_proj  *.bias  dtype:bf16");
    setClearButtonEnabled(true);
    setAcceptDrops(false); // A checkpoint that is dropped here is for the window.
    addAction(icon("search", Tone::Muted), LeadingPosition);
}

void FilterBox::beginTyping()
{
    setFocus();
    selectAll();
}

bool FilterBox::event(QEvent* event)
{
    // On X11 a line takes these two as editing keys, which would hide the window's Export and Compare.
    if (event->type() == QEvent::ShortcutOverride) {
        const QKeyCombination keys = static_cast<QKeyEvent*>(event)->keyCombination();
        if (keys == (Qt::CTRL | Qt::Key_E) || keys == (Qt::CTRL | Qt::Key_D)) {
            event->ignore();
            return false;
        }
    }
    return QLineEdit::event(event);
}

void FilterBox::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Down || isEnter(*event)) {
        focusVisibly(*m_list);
    } else if (event->key() == Qt::Key_Escape && !text().isEmpty()) {
        clear();
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

} // namespace wscope::ui
