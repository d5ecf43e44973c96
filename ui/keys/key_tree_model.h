#pragma once

#include "ui/keys/key_tree.h"
#include "ui/widgets/tables/cell_roles.h"

#include <QAbstractItemModel>

namespace wscope::ui {

/// The rows of a KeyTree, with the key in the first column. The root is shown as a first row beside its children,
/// so that it can be selected without costing a level of indentation.
class KeyTreeModel : public QAbstractItemModel {
    Q_OBJECT

public:
    /// `narrowedRootName` is for a root that stands for only what a filter left.
    KeyTreeModel(QStringList headers, QString rootName, QObject* parent, QString narrowedRootName = "All that match");

    const KeyTreePtr& tree() const { return m_tree; }
    static KeyTree::NodeId nodeOf(const QModelIndex& index) { return static_cast<KeyTree::NodeId>(index.internalId()); }
    QModelIndex indexOf(KeyTree::NodeId node) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

    /// Whether a view should unfold this row unasked, if it has the room.
    virtual bool isWorthOpening(KeyTree::NodeId node) const { return (*m_tree)[node].kind != KeyTree::Kind::Folded; }

    /// Whether the next tree holds only what a filter left.
    void setNarrowed(bool narrowed) { m_narrowed = narrowed; }
    bool isNarrowed() const { return m_narrowed; }
    /// Resets the model only if the tree is another one. `swapMetrics` runs at the moment of the change.
    void setTree(KeyTreePtr tree, const std::function<void()>& swapMetrics = {});

protected:
    /// Everything but the name and the tooltip of the first column.
    virtual QVariant cell(KeyTree::NodeId node, int column, int role) const;
    virtual bool isNumeric(int /*column*/) const { return false; }

private:
    QString nameOf(KeyTree::NodeId node) const;

    QStringList m_headers;
    QString m_rootName;
    QString m_narrowedRootName;
    KeyTreePtr m_tree;
    bool m_narrowed = false;
};

} // namespace wscope::ui
