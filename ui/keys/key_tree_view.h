#pragma once

#include "ui/keys/key_tree_model.h"

#include <QTreeView>
#include <set>

class QMenu;

namespace wscope::ui {

/// Shows a KeyTreeModel. What is open and selected goes by key, so it survives filtering, edits and undo.
class KeyTreeView : public QTreeView {
    Q_OBJECT

public:
    /// `samples` are the widest texts of the columns after the key. The columns in `dispensable` give way, in that
    /// order, when the keys lack room.
    KeyTreeView(KeyTreeModel* model, const QStringList& samples, QList<int> dispensable = {});

    /// Never empty while there is a tree: with nothing else, it is the root.
    std::vector<KeyTree::NodeId> selectedNodes() const;
    /// False, and nothing changes, if the tree has none of them.
    bool selectKeys(const std::vector<std::string>& keys);
    void selectNode(KeyTree::NodeId node);

    /// If the next tree lacks what is selected, the row next to it is selected instead of the root.
    void holdPlace();

signals:
    /// The user chose other rows, or the tree was replaced.
    void nodesSelected();
    void menuOpening(QMenu& menu);

protected:
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void restore();
    void openFirstLevels(std::size_t mostRows);
    void remember(const QModelIndex& index, bool open);
    void select(const std::vector<KeyTree::NodeId>& nodes);
    std::vector<KeyTree::NodeId> nodesOf(const std::vector<std::string>& keys) const;
    QString selectedText(bool wholeRows) const;

    KeyTreeModel* m_model;
    QList<int> m_widths;
    QList<int> m_dispensable;
    std::set<std::string> m_openKeys;
    std::vector<std::string> m_selectedKeys;
    std::vector<std::string> m_neighbourKeys; // the nearest first

    bool m_restoring = false;
};

} // namespace wscope::ui
