#include "ui/pages/page.h"

#include "ui/support/text.h"
#include "ui/widgets/basics.h"

namespace wscope::ui {

Page::Page(QWidget* parent) : QWidget(parent)
{
    makeSurface(this);
}

void Page::copyCommand() const
{
    copyText("wscope " + shellCommand(command()));
}

} // namespace wscope::ui
