#include "ui/export/cast_loss_view.h"

#include "core/checkpoint/encoding.h"
#include "ui/base/text.h"
#include "ui/checkpoint/tensor/histogram_view.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/metric_strip.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"
#include <QPushButton>

namespace wscope::ui {
namespace {

constexpr int overflowColumn = 3;

Tone toneFor(std::uint64_t count, Tone ifAny)
{
    return count > 0 ? ifAny : Tone::Text;
}

} // namespace

CastLossView::CastLossView(QWidget* parent)
    : QWidget(parent), m_losses(std::make_shared<CastLosses>()), m_loader(new Loader), m_total(new MetricStrip),
      m_spare(pushButton("Spare this tensor", this,
                         [this] {
                             const std::size_t position = m_losses->byTensor[m_table->currentIndex().row()].first;
                             emit spareWanted(logicalKeyOf(m_losses->plan->tensors[position].source));
                         })),
      m_model(new ListTableModel({{"Tensor"},
                                  {"Before", true},
                                  {"After", true},
                                  {"Overflow", true},
                                  {"To zero", true},
                                  {"Max error", true},
                                  {"Rel. error", true}},
                                 this)),
      m_table(new TableView("Cast loss", m_model,
                            {"", "88.8 MB", "88.8 MB", "Overflow", "888,888", "Max error", "Rel. error"})),
      m_histogram(new HistogramView(HistogramView::Style::Bare))
{
    m_total->setObjectName("lossMetrics");
    m_histogram->setLogCounts(true);
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    QVBoxLayout* layout = column(this);
    layout->addWidget(m_loader);
    QHBoxLayout* top = row({m_total, m_spare}, {16, 8, 16, 6});
    top->setStretchFactor(m_total, 1);
    m_spare->setToolTip("Keep the selected tensor as it is stored");
    layout->addLayout(top);
    layout->addWidget(m_table, 1);
    layout->addWidget(m_histogram, 1);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &CastLossView::showHistogram);
}

void CastLossView::setPlan(const PlanPtr& plan)
{
    if (plan && m_plan && service::haveSameCasts(*plan, *m_plan)) {
        return;
    }
    m_plan = plan;
    m_loader->clear();
    showLosses({});
    if (!plan || std::ranges::none_of(plan->tensors, &PlannedTensor::isCast)) {
        return;
    }
    if (service::lossNeedsDownload(*plan)) {
        m_loader->banner().say(Tone::Accent,
                               "Measuring the loss downloads up to " + bytesText(plan->sourceBytes) + ".");
        m_loader->banner().addButton("Measure", [this] { startMeasuring(); });
    } else {
        startMeasuring();
    }
}

std::pair<std::uint64_t, std::size_t> CastLossView::overflows() const
{
    return {m_losses->total.overflows, m_losses->atRisk};
}

void CastLossView::startMeasuring()
{
    m_loader->load(
        "Measuring the loss", [plan = m_plan](const Job& job) { return service::castLosses(plan, job); },
        [this](CastLosses losses) { showLosses(std::move(losses)); }, Priority::Normal);
}

void CastLossView::showLosses(CastLosses losses)
{
    m_losses = shareLarge(std::move(losses));
    const CastLoss& total = m_losses->total;
    const bool quantizes = m_losses->plan && !m_losses->plan->options.quantize.empty();
    m_spare->setVisible(!m_losses->byTensor.empty());
    m_total->setMetrics({});
    if (quantizes) {
        m_total->setMetrics({{"Tensors rounded", integerText(m_losses->byTensor.size())},
                             {"Largest error", numberText(total.rounding.largestFinite, 3)},
                             {"Relative error", numberText(total.rounding.relativeL2(), 3), Tone::Text,
                              "The L2 norm of the errors over that of the values"}});
    } else if (m_losses->plan) {
        m_total->setMetrics(
            {{"Tensors cast", integerText(m_losses->byTensor.size())},
             {"Would overflow", integerText(total.overflows), toneFor(total.overflows, Tone::Error)},
             {"Flushed to zero", integerText(total.flushedToZero), toneFor(total.flushedToZero, Tone::Warning)},
             {"Largest error", numberText(total.rounding.largestFinite, 3)},
             {"Relative error", numberText(total.rounding.relativeL2(), 3), Tone::Text,
              "The L2 norm of the errors over that of the values"}});
    }
    m_model->setRows(m_losses->byTensor.size(), [shown = m_losses](std::size_t position) {
        const auto& [index, loss] = shown->byTensor[position];
        const PlannedTensor& tensor = shown->plan->tensors[index];
        return std::vector<ListTableModel::Text>{
            {oneLine(logicalKeyOf(tensor.source))},
            {bytesText(tensor.wholeSourceBytes()), Tone::Muted},
            {bytesText(tensor.wholeWrittenBytes()), Tone::Muted},
            {integerText(loss.overflows), toneFor(loss.overflows, Tone::Error)},
            {integerText(loss.flushedToZero), toneFor(loss.flushedToZero, Tone::Warning)},
            {numberText(loss.rounding.largestFinite, 2)},
            {numberText(loss.rounding.relativeL2(), 2)}};
    });
    m_table->setColumnHidden(overflowColumn, quantizes && total.overflows == 0);
    m_table->setColumnHidden(overflowColumn + 1, quantizes);
    m_histogram->setSeries({});
    m_table->setCurrentIndex(m_model->index(0, 0));
    emit measured();
}

void CastLossView::showHistogram(const QModelIndex& index)
{
    if (index.isValid()) {
        const PlannedTensor& tensor = m_losses->plan->tensors[m_losses->byTensor[index.row()].first];
        m_histogram->markRangeOf(tensor.encoding ? DType::Float64 : tensor.written->dtype());
        if (const std::optional<Values> values = service::valuesOf(tensor.source)) {
            m_histogram->setSeries({Series{oneLine(tensor.source.key), *values}});
        }
    }
}

} // namespace wscope::ui
