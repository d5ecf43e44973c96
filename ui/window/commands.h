#pragma once

#include <QKeySequence>
#include <QObject>
#include <functional>

class QAction;
class QMenu;

namespace wscope::ui {

class Workspace;

/// Makes menu actions that act on the current page, and enables each only where it applies.
class Commands : public QObject {
    Q_OBJECT

public:
    explicit Commands(Workspace& workspace);

    /// For pages of type P, and of those, the ones for which `applies` holds.
    template <typename P>
    QAction* add(QMenu* menu, const QString& text, const QKeySequence& shortcut, std::function<void(P&)> run,
                 std::function<bool(P&)> applies = {})
    {
        return addAction(
            menu, text, shortcut, [run = std::move(run)](QObject* page) { run(*qobject_cast<P*>(page)); },
            [applies = std::move(applies)](QObject* page) {
                auto* typed = qobject_cast<P*>(page);
                return typed != nullptr && (!applies || applies(*typed));
            });
    }

private:
    QAction* addAction(QMenu* menu, const QString& text, const QKeySequence& shortcut,
                       std::function<void(QObject*)> run, const std::function<bool(QObject*)>& applies);

    Workspace& m_workspace;
};

} // namespace wscope::ui
