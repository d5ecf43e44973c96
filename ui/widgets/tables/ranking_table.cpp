#include "ui/widgets/tables/ranking_table.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

#include <QHeaderView>
#include <QMenu>
#include <QVBoxLayout>

namespace wscope::ui {

RankingTable::RankingTable(const QString& name, std::vector<Column> columns, int sortedColumn)
    : m_columns(std::move(columns))
{
    std::vector<ListTableModel::Heading> headings;
    QStringList samples;
    for (const Column& one : m_columns) {
        headings.push_back({one.title, one.content != Content::Text});
        // The heading needs room for the sort mark too.
        const bool isNarrow = !one.sample.isEmpty() && one.sample.size() < one.title.size() + 2;
        samples << (isNarrow ? one.title + "88" : one.sample);
    }
    m_model = new ListTableModel(std::move(headings), this);
    m_table = new TableView(name, m_model, samples);
    body().addWidget(m_table);
    setFocusProxy(m_table);
    QHeaderView* header = m_table->horizontalHeader();
    header->setSectionsClickable(true);
    // The style's own mark would lie over a title that is aligned to the right.
    connect(header, &QHeaderView::sortIndicatorChanged, this, [this](int sorted, Qt::SortOrder order) {
        const QString mark = order == Qt::DescendingOrder ? " ↓" : " ↑";
        for (int column = 0; column < std::ssize(m_columns); ++column) {
            m_model->setTitle(column, m_columns[column].title + (column == sorted ? mark : ""));
        }
    });
    header->setSortIndicator(sortedColumn, Qt::DescendingOrder);
    connect(header, &QHeaderView::sortIndicatorChanged, this, &RankingTable::freshen);
    connect(m_table, &TableView::rowActivated, this, [this](int row) {
        if (const std::string key = m_ranking->rows[m_order[row]].key; !key.empty()) {
            emit keyPicked(key);
        }
    });
    connect(m_table, &TableView::menuOpening, this, [this, header](QMenu& menu) {
        QMenu* sorting = menu.addMenu("Sort By");
        for (int column = 0; column < std::ssize(m_columns); ++column) {
            sorting->addAction(m_columns[column].title, header, [header, column] {
                const bool turns =
                    header->sortIndicatorSection() == column && header->sortIndicatorOrder() == Qt::DescendingOrder;
                header->setSortIndicator(column, turns ? Qt::AscendingOrder : Qt::DescendingOrder);
            });
        }
        menu.addAction("Save as CSV…", this, &RankingTable::saveAsCsv)->setEnabled(m_ranking != nullptr);
    });
}

void RankingTable::setSource(Source source, bool sameSubject)
{
    m_source = std::move(source);
    ++m_revision;
    if (sameSubject) {
        freshen();
    } else {
        invalidate();
    }
}

void RankingTable::refresh()
{
    if (!m_source) {
        clearContent();
        return;
    }
    const QHeaderView* header = m_table->horizontalHeader();
    load(
        showsOldSubject() ? "Measuring" : "",
        [source = m_source, known = m_rankedRevision == m_revision ? m_ranking : nullptr,
         column = header->sortIndicatorSection(),
         descending = header->sortIndicatorOrder() == Qt::DescendingOrder](const Job& job) {
            const RankingPtr ranking = known ? known : shareLarge(source(job));
            return std::pair(ranking, service::orderOf(*ranking, column, descending));
        },
        [this, revision = m_revision](std::pair<RankingPtr, std::vector<std::size_t>> sorted) {
            std::tie(m_ranking, m_order) = std::move(sorted);
            m_rankedRevision = revision;
            showRows();
        });
}

void RankingTable::clearContent()
{
    m_model->clear();
    m_ranking = nullptr;
}

void RankingTable::showRows()
{
    m_model->setRows(m_order.size(), [this](std::size_t position) {
        const Ranking::Row& row = m_ranking->rows[m_order[position]];
        std::vector<ListTableModel::Text> cells;
        cells.reserve(m_columns.size());
        for (const std::string& text : row.texts) {
            cells.push_back({oneLine(text)});
        }
        for (const std::optional<double>& number : row.numbers) {
            if (!number) {
                cells.push_back({"–", Tone::Muted});
            } else if (m_columns[cells.size()].content == Content::Index) {
                cells.push_back({QString::number(static_cast<qulonglong>(*number)), Tone::Muted});
            } else {
                cells.push_back({numberText(*number), std::isfinite(*number) ? Tone::Text : Tone::Error});
            }
        }
        return cells;
    });
}

void RankingTable::saveAsCsv()
{
    std::string header;
    for (const Column& one : m_columns) {
        header += csvText(one.title.toStdString()) + ",";
    }
    saveAs(this, m_table->accessibleName().toLower() + ".csv", "CSV (*.csv)",
           [header, ranking = m_ranking, order = m_order](const Job&) {
               std::string text = header;
               text.back() = '\n';
               for (const std::size_t position : order) {
                   for (const std::string& cell : ranking->rows[position].texts) {
                       text += csvText(cell) + ",";
                   }
                   for (const std::optional<double>& number : ranking->rows[position].numbers) {
                       text += (number ? formatExact(*number) : "") + ",";
                   }
                   text.back() = '\n';
               }
               return text;
           });
}

} // namespace wscope::ui
