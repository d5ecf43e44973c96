#include "ui/widgets/tables/list_table_model.h"

#include "ui/base/text.h"
#include "ui/widgets/tables/cell_roles.h"

namespace wscope::ui {

ListTableModel::ListTableModel(std::vector<Heading> headings, QObject* parent)
    : QAbstractTableModel(parent), m_headings(std::move(headings))
{
}

void ListTableModel::setRows(std::size_t count, RowAt rowAt)
{
    beginResetModel();
    m_count = count;
    m_rowAt = std::move(rowAt);
    endResetModel();
}

void ListTableModel::setTitle(int column, const QString& title)
{
    m_headings[column].title = title;
    emit headerDataChanged(Qt::Horizontal, column, column);
}

int ListTableModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_count);
}

int ListTableModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_headings.size());
}

QVariant ListTableModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid()) {
        return {};
    }
    const auto cell = [&] { return m_rowAt(index.row())[index.column()]; };
    switch (role) {
    case Qt::DisplayRole:
        return cell().text;
    case Qt::ToolTipRole:
        return plainToolTip(cell().toolTip.isEmpty() ? cell().text : cell().toolTip);
    case ToneRole:
        return static_cast<int>(cell().tone);
    case Qt::TextAlignmentRole:
        return headerData(index.column(), Qt::Horizontal, role);
    default:
        return {};
    }
}

QVariant ListTableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal) {
        return {};
    }
    if (role == Qt::TextAlignmentRole) {
        return alignmentFor(m_headings[section].numeric);
    }
    return role == Qt::DisplayRole ? m_headings[section].title : QVariant();
}

} // namespace wscope::ui
