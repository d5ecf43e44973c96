#pragma once

#include <QList>
#include <QObject>

class QAction;
class QMenu;
class QMenuBar;

namespace wscope::ui {

class BottomPanel;
class CheckpointPage;
class Commands;
class Workspace;

/// Fills the menu bar, and hands out the actions that also stand elsewhere.
class Menus : public QObject {
    Q_OBJECT

public:
    Menus(QMenuBar& bar, Workspace& workspace, BottomPanel& panel);

    /// File, folder and URL.
    const QList<QAction*>& openers() const { return m_openers; }
    QAction* sample() const { return m_sample; }
    /// Compare, Export, Undo and Redo.
    QList<QAction*> toolBarActions() const { return {m_compare, m_export, m_undo, m_redo}; }
    /// Gives a page's tree the edits: in its context menu, and the Delete key, which works only there.
    void attachTo(const CheckpointPage& page) const;

private:
    void addOpeners(QMenu* menu);
    void addRecent(QMenu* menu);
    void fillFile(QMenu* menu);
    void fillEdit(QMenu* menu);
    void fillView(QMenu* menu, const BottomPanel& panel);
    void fillTools(QMenu* menu);
    void fillHelp(QMenu* menu);

    Workspace& m_workspace;
    Commands* m_commands;
    QList<QAction*> m_openers;
    QList<QAction*> m_edits;
    QAction* m_sample = nullptr;
    QAction* m_compare = nullptr;
    QAction* m_export = nullptr;
    QAction* m_undo = nullptr;
    QAction* m_redo = nullptr;
};

} // namespace wscope::ui
