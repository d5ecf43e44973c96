#include "ui/window/commands.h"

#include "ui/window/workspace.h"

#include <QMenu>

namespace wscope::ui {

Commands::Commands(Workspace& workspace) : QObject(&workspace), m_workspace(workspace) {}

QAction* Commands::addAction(QMenu* menu, const QString& text, const QKeySequence& shortcut,
                             std::function<void(QObject*)> run, const std::function<bool(QObject*)>& applies)
{
    QAction* action = menu->addAction(text, shortcut);
    action->setEnabled(false);
    connect(action, &QAction::triggered, this, [this, run = std::move(run)] { run(m_workspace.currentPage()); });
    const auto update = [this, action, applies] { action->setEnabled(applies(m_workspace.currentPage())); };
    connect(&m_workspace, &Workspace::pageChanged, action, update);
    connect(menu, &QMenu::aboutToShow, action, update);
    return action;
}

} // namespace wscope::ui
