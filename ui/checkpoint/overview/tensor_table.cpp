#include "ui/checkpoint/overview/tensor_table.h"

#include "ui/base/locations.h"
#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/checkpoint/overview/tensor_table_model.h"
#include "ui/document/document.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/table_view.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr std::size_t mostOverlaid = 6;

/// Lists and sorts a scope when called, which belongs in a job.
auto rowMaker(const Scope& scope, const Document& document, const QHeaderView& header)
{
    return
        [scope, stats = document.stats(), column = header.sortIndicatorSection(), order = header.sortIndicatorOrder()] {
            TensorRows rows{scope.snapshot, stats, scope.tensors()};
            rows.sort(column, order);
            return rows;
        };
}

/// What a click on a heading does, for the keyboard. The largest come first, and a second time the smallest.
void addSorting(QMenu& menu, QHeaderView& header)
{
    for (int column = 0; column < header.count(); ++column) {
        const QString title = header.model()->headerData(column, Qt::Horizontal).toString();
        const bool current = column == header.sortIndicatorSection();
        const bool ascending =
            current ? header.sortIndicatorOrder() == Qt::DescendingOrder : column == TensorTableModel::Key;
        QAction* action = menu.addAction(withoutMnemonic(title), &header, [&header, column, ascending] {
            header.setSortIndicator(column, ascending ? Qt::AscendingOrder : Qt::DescendingOrder);
        });
        action->setCheckable(true);
        action->setChecked(current);
    }
}

} // namespace

TensorTable::TensorTable(Document& document)
    : m_document(document), m_model(new TensorTableModel(this)),
      m_table(new TableView("Tensors", m_model,
                            {"", "Dtype", "49152×576", "88.8 MB", "Histogram    ", "−0.00888", "0.00888", "−8.88e−05",
                             "0.000888", "<0.01%", "NaN ", "Inf  ", "8.88e+03"}))
{
    body().addWidget(m_table);
    QHeaderView* header = m_table->horizontalHeader();
    header->setSortIndicator(-1, Qt::AscendingOrder);
    header->setSortIndicatorShown(true);
    // Faults must be in sight in a narrow window too.
    header->moveSection(TensorTableModel::NaN, TensorTableModel::Outline);
    header->moveSection(TensorTableModel::Inf, TensorTableModel::Outline + 1);
    m_table->setStretchMinimum(fontMetrics().averageCharWidth() * 39);
    m_table->setCopier([this] { copyRows(); });

    connect(header, &QHeaderView::sortIndicatorChanged, this, &TensorTable::refresh);
    connect(m_table, &TableView::rowActivated, this,
            [this](int row) { emit keysPicked({m_model->tensorAt(row).key}); });
    connect(m_table, &TableView::menuOpening, this, &TensorTable::extendMenu);
    connect(&document, &Document::statsChanged, m_table->viewport(), qOverload<>(&QWidget::update));
    connect(&document, &Document::findingsChanged, this, [this, header] {
        markFindings();
        if (m_scope.tree && TensorTableModel::needsStats(header->sortIndicatorSection())) {
            freshen();
        }
    });
}

void TensorTable::setScope(Scope scope)
{
    m_scope = std::move(scope);
    invalidate();
}

void TensorTable::saveAsCsv()
{
    saveAs(this, toQt(titleOf(m_document.location())) + "-tensors.csv", "CSV (*.csv)",
           [rows = rowMaker(m_scope, m_document, *m_table->horizontalHeader())](const Job& job) {
               return rows().asText(',', job);
           });
}

void TensorTable::refresh()
{
    load(
        "Sorting",
        [rows = rowMaker(m_scope, m_document, *m_table->horizontalHeader())](const Job&) {
            const auto made = shareLarge(rows());
            return std::pair(made, std::string(made->sharedPrefix()));
        },
        [this](auto found) {
            m_model->setRows(std::move(found.first), std::move(found.second));
            markFindings();
        });
}

void TensorTable::clearContent()
{
    m_model->setRows(std::make_shared<TensorRows>(), {});
}

void TensorTable::copyRows()
{
    TensorRows chosen{m_model->rows().snapshot, m_model->rows().stats, {}};
    for (const int row : m_table->selectedRowNumbers()) {
        chosen.tensors.push_back(m_model->rows().tensors[row]);
    }
    m_copying = Task(
        Priority::Interactive, [chosen](const Job& job) { return toQt(chosen.asText('\t', job)); },
        [](const QString& text) { copyText(text); }, [](const Error&) {});
}

void TensorTable::markFindings()
{
    m_model->setFindings(m_model->rows().snapshot == m_document.snapshot() ? m_document.findings() : nullptr);
    m_table->viewport()->update();
}

void TensorTable::extendMenu(QMenu& menu, int row)
{
    const std::string key = m_model->tensorAt(row).key;
    menu.addAction("Copy Key", [key] { copyText(toQt(key)); });
    menu.addAction("Save Table as CSV…", this, &TensorTable::saveAsCsv);
    addSorting(*menu.addMenu("Sort By"), *m_table->horizontalHeader());
    menu.addSeparator();
    menu.addAction("Go to Tensor", this, [this, key] { emit keysPicked({key}); });
    if (const std::vector<int> rows = m_table->selectedRowNumbers(); rows.size() > 1 && rows.size() <= mostOverlaid) {
        std::vector<std::string> keys;
        std::ranges::transform(rows, std::back_inserter(keys), [this](int one) { return m_model->tensorAt(one).key; });
        menu.addAction("Overlay Histograms", this, [this, keys] { emit keysPicked(keys); });
    }
}

} // namespace wscope::ui
