#include "ui/widgets/dialog.h"

#include "ui/support/text.h"
#include "ui/widgets/focus.h"

namespace wscope::ui {

Dialog::Dialog(QWidget* parent, const QString& title) : QDialog(parent)
{
    setWindowTitle(plainWindowTitle(title));
    setAttribute(Qt::WA_DeleteOnClose);
}

void Dialog::open()
{
    QDialog::open();
    focusFirst(*this);
}

bool Dialog::focusNextPrevChild(bool forward)
{
    if (!moveFocus(*this, forward)) {
        focusFirst(*this);
    }
    return true;
}

} // namespace wscope::ui
