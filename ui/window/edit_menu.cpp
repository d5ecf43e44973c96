#include "ui/window/edit_menu.h"

#include "ui/base/text.h"
#include "ui/checkpoint/checkpoint_page.h"
#include "ui/checkpoint/editing/edit_form.h"
#include "ui/document/document.h"
#include "ui/keys/key_browser.h"
#include "ui/window/commands.h"

#include <QMenu>
#include <map>

namespace wscope::ui {

QList<QAction*> addEditActions(QMenu* menu, Commands& commands)
{
    const qsizetype before = menu->actions().size();
    commands.add<CheckpointPage>(
        menu, "Re&name", Qt::Key_F2, [](CheckpointPage& page) { page.browser().renameInPlace(); },
        [](CheckpointPage& page) { return suits(EditNeeds::OneKey, page.browser().scope()); });
    std::map<std::string_view, QMenu*> menus{{"", menu}};
    for (const EditKind& kind : allEditKinds()) {
        if (kind.form.action.empty()) {
            continue;
        }
        if (!menus.contains(kind.form.menu)) {
            menus[kind.form.menu] = menu->addMenu(toQt(kind.form.menu));
        }
        commands.add<CheckpointPage>(
            menus[kind.form.menu], toQt(kind.form.action), QKeySequence(toQt(kind.form.shortcut)),
            [&kind](CheckpointPage& page) { askToEdit(kind, {&page, *page.document(), page.browser().scope()}); },
            [&kind](CheckpointPage& page) { return suits(kind.form.needs, page.browser().scope()); });
    }
    return menu->actions().mid(before);
}

} // namespace wscope::ui
