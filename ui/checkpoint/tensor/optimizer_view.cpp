#include "ui/checkpoint/tensor/optimizer_view.h"

#include "ui/base/text.h"
#include "ui/checkpoint/tensor/histogram_view.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/metric_strip.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

std::vector<ShownMetric> metricsOf(const Parameter& parameter, std::optional<double> updateRatio)
{
    const std::initializer_list<std::pair<const char*, std::optional<double>>> settings = {
        {"Learning rate", parameter.learningRate},
        {"β₁", parameter.beta1},
        {"β₂", parameter.beta2},
        {"ε", parameter.epsilon},
        {"Weight decay", parameter.weightDecay}};
    std::vector<ShownMetric> metrics;
    if (parameter.step) {
        metrics.push_back({"Step", numberText(*parameter.step, 12)});
    }
    for (const auto& [label, value] : settings) {
        if (value) {
            metrics.push_back({label, numberText(*value)});
        }
    }
    if (updateRatio) {
        metrics.push_back({"Update ÷ weight", numberText(*updateRatio, 3), Tone::Accent,
                           "The L2 norm of the Adam update over that of the weight"});
    }
    return metrics;
}

QString summaryOf(const Stats& stats)
{
    return dotted({stats.nan > 0 ? integerText(stats.nan) + " NaN" : QString(),
                   stats.inf > 0 ? integerText(stats.inf) + " Inf" : QString(), "RMS " + numberText(stats.rms(), 3),
                   numberText(stats.min, 3) + " to " + numberText(stats.max, 3)});
}

} // namespace

OptimizerView::OptimizerView(QWidget* parent)
    : LazyView(parent), m_metrics(new MetricStrip), m_note(paragraph({}, Tone::Muted)), m_cards(new QGridLayout)
{
    m_metrics->setObjectName("optimizerMetrics");
    auto* page = new QWidget;
    makeSurface(page);
    QVBoxLayout* layout = column(page, {16, 10, 8, 6}, 6);
    layout->addWidget(m_metrics);
    layout->addLayout(m_cards, 1);
    layout->addWidget(m_note);
    auto* scroller = new QScrollArea;
    scroller->setWidgetResizable(true);
    scroller->setWidget(page);
    body().addWidget(scroller);
}

void OptimizerView::setTensor(SnapshotPtr snapshot, std::uint32_t tensor)
{
    m_snapshot = std::move(snapshot);
    m_tensor = tensor;
    invalidate();
}

void OptimizerView::refresh()
{
    if (!m_snapshot->links.parameterOf[m_tensor]) {
        clearContent();
        return;
    }
    load(
        "Reading",
        [snapshot = m_snapshot, tensor = m_tensor](const Job& job) {
            return service::parameterState(*snapshot, tensor, job);
        },
        [this](const ParameterState& content) { showContent(content); });
}

void OptimizerView::clearContent()
{
    m_metrics->setMetrics({});
    m_note->clear();
    clearLayout(*m_cards);
}

void OptimizerView::showContent(const ParameterState& content)
{
    clearContent();
    m_metrics->setMetrics(metricsOf(content.parameter, content.updateRatio));
    const QString inferred = content.parameter.inferred
                                 ? "The optimizer stores its state by position. That this state belongs to this "
                                   "parameter is inferred from the groups, order and shapes. "
                                 : "";
    m_note->setText(inferred + toQt(content.formula));
    const int across = content.items.size() > 4 ? 3 : 2;
    for (int position = 0; position < std::ssize(content.items); ++position) {
        m_cards->addWidget(widgetFor(content.items[position]), position / across, position % across);
    }
}

QWidget* OptimizerView::widgetFor(const ParameterState::Item& card)
{
    auto* title = new QToolButton;
    title->setText(withoutMnemonic(oneLine(card.name)));
    title->setFont(scaledFont(font(), 1, QFont::DemiBold));
    if (card.key.empty()) {
        title->setAttribute(Qt::WA_TransparentForMouseEvents);
        title->setFocusPolicy(Qt::NoFocus);
    } else {
        title->setToolTip(plainToolTip("Go to " + oneLine(card.key)));
        connect(title, &QToolButton::clicked, this, [this, key = card.key] { emit keyPicked(key); });
    }
    auto* summary = new ElidedLabel(card.stats.finite() < card.stats.count ? Tone::Error : Tone::Muted, Qt::ElideRight);
    summary->setText(summaryOf(card.stats));
    auto* histogram = new HistogramView(HistogramView::Style::Bare);
    histogram->setLogMagnitude(card.name.ends_with("_sq")); // Second moments span many decades.
    histogram->setSeries({Series{oneLine(card.name), card.values}});
    histogram->setMinimumHeight(130);

    auto* widget = new QWidget;
    widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    QVBoxLayout* layout = column(widget);
    layout->addLayout(row({title, summary}));
    layout->addWidget(histogram, 1);
    return widget;
}

} // namespace wscope::ui
