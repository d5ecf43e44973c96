#include "ui/keys/key_tree_model.h"

#include "core/base/text.h"
#include "ui/base/text.h"

#include <QFont>

namespace wscope::ui {

KeyTreeModel::KeyTreeModel(QStringList headers, QString rootName, QObject* parent, QString narrowedRootName)
    : QAbstractItemModel(parent), m_headers(std::move(headers)), m_rootName(std::move(rootName)),
      m_narrowedRootName(std::move(narrowedRootName))
{
}

QModelIndex KeyTreeModel::indexOf(KeyTree::NodeId node) const
{
    if (node == KeyTree::root) {
        return createIndex(0, 0, quintptr{node});
    }
    const KeyTree::NodeId above = (*m_tree)[node].parent;
    const auto row = static_cast<int>(node - (*m_tree)[above].firstChild);
    return createIndex(above == KeyTree::root ? row + 1 : row, 0, quintptr{node});
}

QModelIndex KeyTreeModel::index(int row, int column, const QModelIndex& parent) const
{
    if (!hasIndex(row, column, parent)) {
        return {};
    }
    if (parent.isValid()) {
        return createIndex(row, column, quintptr{(*m_tree)[nodeOf(parent)].firstChild} + row);
    }
    return createIndex(row, column, row == 0 ? KeyTree::root : quintptr{(*m_tree)[KeyTree::root].firstChild} + row - 1);
}

QModelIndex KeyTreeModel::parent(const QModelIndex& child) const
{
    const KeyTree::NodeId above = child.isValid() ? (*m_tree)[nodeOf(child)].parent : KeyTree::root;
    return above == KeyTree::root ? QModelIndex() : indexOf(above);
}

int KeyTreeModel::rowCount(const QModelIndex& parent) const
{
    if (!parent.isValid()) {
        return m_tree ? static_cast<int>((*m_tree)[KeyTree::root].childCount) + 1 : 0;
    }
    const bool childless = parent.column() > 0 || nodeOf(parent) == KeyTree::root;
    return childless ? 0 : static_cast<int>((*m_tree)[nodeOf(parent)].childCount);
}

int KeyTreeModel::columnCount(const QModelIndex&) const
{
    return static_cast<int>(m_headers.size());
}

QVariant KeyTreeModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid()) {
        return {};
    }
    const KeyTree::NodeId node = nodeOf(index);
    if (role == Qt::TextAlignmentRole) {
        return alignmentFor(isNumeric(index.column()));
    }
    if (index.column() == 0 && role == Qt::DisplayRole) {
        return nameOf(node);
    }
    if (index.column() == 0 && role == Qt::ToolTipRole) {
        return plainToolTip(oneLine((*m_tree)[node].key));
    }
    if (index.column() == 0 && role == Qt::FontRole && node == KeyTree::root) {
        QFont font;
        font.setWeight(QFont::DemiBold);
        return font;
    }
    return cell(node, index.column(), role);
}

QVariant KeyTreeModel::headerData(int section, Qt::Orientation, int role) const
{
    if (role == Qt::TextAlignmentRole) {
        return alignmentFor(isNumeric(section));
    }
    return role == Qt::DisplayRole ? m_headers.value(section) : QVariant();
}

void KeyTreeModel::setTree(KeyTreePtr tree, const std::function<void()>& swapMetrics)
{
    const bool another = tree != m_tree;
    if (another) {
        beginResetModel();
    }
    m_tree = std::move(tree);
    if (swapMetrics) {
        swapMetrics();
    }
    if (another) {
        endResetModel();
    } else {
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    }
}

QVariant KeyTreeModel::cell(KeyTree::NodeId, int, int) const
{
    return {};
}

QString KeyTreeModel::nameOf(KeyTree::NodeId node) const
{
    if (node == KeyTree::root) {
        return m_narrowed ? m_narrowedRootName : m_rootName;
    }
    const KeyTree::Node& shown = (*m_tree)[node];
    const QString name = shown.name.empty() ? "(no name)" : oneLine(shown.name);
    if (shown.kind == KeyTree::Kind::Folded) {
        return name + " ×" + integerText(shown.entryCount);
    }
    const bool numbered = shown.childCount > 1 && shown.kind == KeyTree::Kind::Group &&
                          isDigits(split((*m_tree)[shown.firstChild].name, '.').front());
    return numbered ? name + " (" + integerText(shown.childCount) + ")" : name;
}

} // namespace wscope::ui
