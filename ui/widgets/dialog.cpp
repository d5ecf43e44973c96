#include "ui/widgets/dialog.h"

#include "ui/base/text.h"
#include "ui/widgets/focus.h"

namespace wscope::ui {

Dialog::Dialog(QWidget* parent, const QString& title) : QDialog(parent)
{
    setWindowTitle(plainWindowTitle(title));
    setAttribute(Qt::WA_DeleteOnClose);
}

void Dialog::open()
{
    focusFirst(*this); // Before it is shown, so that the text of that field starts selected.
    QDialog::open();
}

bool Dialog::focusNextPrevChild(bool forward)
{
    if (!moveFocus(*this, forward)) {
        focusFirst(*this);
    }
    return true;
}

} // namespace wscope::ui
