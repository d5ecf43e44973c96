#include "ui/document/page.h"

#include "ui/base/text.h"
#include "ui/widgets/basics.h"

namespace wscope::ui {

Page::Page(QWidget* parent) : QWidget(parent)
{
    makeSurface(this);
}

std::vector<std::string> Page::modelsToMerge() const
{
    return location().empty() ? std::vector<std::string>() : std::vector{location()};
}

void Page::copyCommand()
{
    const QString line = wscopeCommand(command());
    copyText(line);
    emit announced((showsEdits() ? "Copied, but it will not see the unsaved edits: " : "Copied: ") +
                   oneLine(line.toStdString()));
}

} // namespace wscope::ui
