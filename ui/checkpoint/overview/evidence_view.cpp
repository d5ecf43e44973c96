#include "ui/checkpoint/overview/evidence_view.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "ui/base/icons.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/form_dialog.h"
#include "ui/widgets/location_box.h"
#include "ui/widgets/tables/cell_roles.h"
#include "ui/widgets/tables/table_view.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

enum Column { Key, ShapeColumn, Rms, Largest, Zeros, Outline, Columns };

QList<QStandardItem*> rowFor(const Evidence& evidence, Tone tone, double largestRms)
{
    QList<QStandardItem*> cells;
    for (int position = 0; position < Columns; ++position) {
        auto* cell = cells.emplace_back(new QStandardItem);
        cell->setEditable(false);
        cell->setData(alignmentFor(position != Key), Qt::TextAlignmentRole);
        cell->setData(static_cast<int>(evidence.isAtFault ? tone : Tone::Text), ToneRole);
    }
    cells[Key]->setText(oneLine(evidence.key));
    cells[Key]->setToolTip(plainToolTip(oneLine(evidence.key)));
    if (evidence.isAtFault) {
        cells[Key]->setIcon(iconOf(tone));
    }
    cells[ShapeColumn]->setText(evidence.shape ? shapeText(*evidence.shape) : "missing");
    if (const std::optional<Stats>& stats = evidence.stats; stats && stats->finite() > 0) {
        cells[Rms]->setText(numberText(stats->rms(), 3));
        cells[Rms]->setData(largestRms > 0 ? stats->rms() / largestRms : 0.0, BarRole);
        cells[Largest]->setText(numberText(stats->largestMagnitude(), 3));
        cells[Zeros]->setText(toQt(formatShare(stats->zeroShare())));
        cells[Outline]->setData(QVariant::fromValue(stats->sketch), SketchRole);
    }
    return cells;
}

QStandardItemModel* evidenceModel(QObject* parent)
{
    auto* model = new QStandardItemModel(parent);
    model->setHorizontalHeaderLabels({"Tensor", "Shape", "RMS", "Largest", "Zeros", "Histogram"});
    for (int position = 0; position < Columns; ++position) {
        model->setHeaderData(position, Qt::Horizontal, alignmentFor(position != Key), Qt::TextAlignmentRole);
    }
    return model;
}

} // namespace

EvidenceView::EvidenceView()
    : m_model(evidenceModel(this)),
      m_table(new TableView("Evidence", m_model, {"", "15360 × 5760", "0.00123", "0.00123", "<0.01%", "Histogram of"})),
      m_repair(pushButton("Repair", this, [this] { startRepair(*m_document, m_finding, this); }))
{
    m_repair->setAccessibleName("Repair this finding");
    QPushButton* dismiss = pushButton("Dismiss", this, [this] { m_document->dismiss(m_finding); });
    dismiss->setAccessibleName("Dismiss this finding");
    dismiss->setToolTip("Accept this finding, and leave it out from now on");
    QVBoxLayout* layout = column(this);
    layout->addLayout(row({heading("Evidence"), nullptr, m_repair, dismiss}, {8, 4, 10, 4}));
    layout->addWidget(m_table, 1);
    layout->addStretch();
    connect(m_table, &TableView::rowActivated, this,
            [this](int position) { emit keyPicked(m_keys[static_cast<std::size_t>(position)]); });
}

void EvidenceView::setFinding(Document& document, const Finding& finding)
{
    m_document = &document;
    m_finding = finding;
    const Snapshot& snapshot = *document.snapshot();
    const std::vector<Evidence> rows = evidenceOf(finding, *snapshot.checkpoint, snapshot.index, *document.stats());
    double largestRms = 0;
    for (const Evidence& each : rows) {
        largestRms = std::fmax(largestRms, each.stats ? each.stats->rms() : 0);
    }
    m_model->setRowCount(0);
    m_keys.clear();
    for (const Evidence& each : rows) {
        m_model->appendRow(rowFor(each, toneOf(finding.severity), largestRms));
        m_keys.push_back(each.key);
    }
    m_table->setVisible(!rows.empty());
    const QString title = repairTitleOf(document, finding);
    m_repair->setVisible(!title.isEmpty());
    m_repair->setText(needsAnotherCheckpoint(finding) ? title : "Repair");
    m_repair->setToolTip(plainToolTip(title));
}

QString repairTitleOf(const Document& document, const Finding& finding)
{
    if (needsAnotherCheckpoint(finding)) {
        return "Take from Another Checkpoint…";
    }
    const std::optional<Edit> edit = repairFor(finding, *document.snapshot()->checkpoint);
    return edit ? "Repair: " + oneLine(describe(*edit)) : QString();
}

void startRepair(Document& document, const Finding& finding, QWidget* parent)
{
    if (const std::optional<Edit> edit = repairFor(finding, *document.snapshot()->checkpoint)) {
        document.apply({*edit});
        return;
    }
    auto* form = new FormDialog(parent->window(), "Take from another checkpoint", "Take");
    LocationBox* source = form->addLocation("Checkpoint");
    form->addNote(oneLine(listOf(finding.keys)) + " will come from there, under the same keys.");
    form->run([form, source, finding, target = QPointer(&document)] {
        const QPointer open(form);
        if (target) {
            target->apply(
                repairFrom(finding, locationIn(source)),
                [open] {
                    if (open) {
                        open->finish();
                    }
                },
                [open](const Error& error) {
                    if (open) {
                        open->refuse(error);
                    }
                });
        }
    });
}

} // namespace wscope::ui
