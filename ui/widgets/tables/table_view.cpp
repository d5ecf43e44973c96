#include "ui/widgets/tables/table_view.h"

#include "core/base/text.h"
#include "ui/base/text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/focus.h"
#include "ui/widgets/tables/cell_delegate.h"

#include <QtWidgets>

namespace wscope::ui {

TableView::TableView(const QString& name, QAbstractItemModel* model, const QStringList& samples)
    : m_copy([this] { copyShownText(); }), m_stretching(static_cast<int>(samples.indexOf(QString())))
{
    setAccessibleName(name);
    QTableView::setModel(model);
    setItemDelegate(new CellDelegate(this));
    setSelectionBehavior(SelectRows);
    setShowGrid(false);
    setAlternatingRowColors(true);
    setTabKeyNavigation(false);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(CellDelegate::rowHeight(fontMetrics()));
    // To paint itself, a header asks of every row whether it is selected. Given a selection of its own, it does not.
    horizontalHeader()->setSelectionModel(new QItemSelectionModel(model, this));
    horizontalHeader()->setHighlightSections(false);
    for (int column = 0; column < samples.size(); ++column) {
        setColumnWidth(column, fontMetrics().horizontalAdvance(samples[column]) + 14);
    }
    connect(this, &QTableView::doubleClicked, [this](const QModelIndex& index) { emit rowActivated(index.row()); });
}

std::vector<int> TableView::selectedRowNumbers() const
{
    std::vector<int> rows;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        std::ranges::copy(std::views::iota(range.top(), range.bottom() + 1), std::back_inserter(rows));
    }
    if (!std::ranges::is_sorted(rows)) {
        std::ranges::sort(rows);
    }
    return rows;
}

void TableView::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy)) {
        m_copy();
    } else if (isEnter(*event) && currentIndex().isValid()) {
        emit rowActivated(currentIndex().row());
    } else if (event->text().isEmpty() || !event->text()[0].isLetterOrNumber()) {
        QTableView::keyPressEvent(event); // A letter is held back, because Qt would search every row for it.
    }
}

void TableView::resizeEvent(QResizeEvent* event)
{
    const int others = horizontalHeader()->length() - columnWidth(m_stretching);
    setColumnWidth(m_stretching, std::max(m_stretchMinimum, viewport()->width() - others));
    QTableView::resizeEvent(event);
}

void TableView::contextMenuEvent(QContextMenuEvent* event)
{
    if (!currentIndex().isValid()) {
        return;
    }
    QMenu menu(this);
    menu.addAction("Copy Rows", QKeySequence::Copy, m_copy);
    emit menuOpening(menu, currentIndex().row());
    menu.exec(event->globalPos());
}

void TableView::copyShownText() const
{
    QString text;
    for (const int row : selectedRowNumbers()) {
        for (int column = 0; column < model()->columnCount(); ++column) {
            text += toQt(csvText(model()->index(row, column).data().toString().toStdString()));
            text += column + 1 < model()->columnCount() ? '\t' : '\n';
        }
    }
    copyText(text);
}

} // namespace wscope::ui
