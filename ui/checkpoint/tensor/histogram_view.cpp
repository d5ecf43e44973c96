#include "ui/checkpoint/tensor/histogram_view.h"

#include "ui/base/text.h"
#include "ui/plots/histogram_plot.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/metric_strip.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr std::array quantileShares = {0.0001, 0.001, 0.01, 0.25, 0.5, 0.75, 0.99, 0.999, 0.9999};
constexpr std::array markableDTypes = {DType::Float16, DType::Float8E4M3, DType::Float8E5M2};

std::vector<Values> valuesIn(const std::vector<Series>& series)
{
    std::vector<Values> all;
    std::ranges::transform(series, std::back_inserter(all), &Series::values);
    return all;
}

/// Counts the values that no bar can show: NaN, infinities, and zeros on a logarithmic axis.
QString leftOutText(const Stats& stats, bool logMagnitude)
{
    const QString parts = dotted({stats.nan > 0 ? integerText(stats.nan) + " NaN" : QString(),
                                  stats.inf > 0 ? integerText(stats.inf) + " Inf" : QString(),
                                  logMagnitude && stats.zero > 0 ? countText(stats.zero, "zero") : QString()});
    return parts.isEmpty() ? parts : "Not drawn: " + parts;
}

} // namespace

HistogramView::HistogramView(Style style, QWidget* parent)
    : LazyView(parent), m_style(style), m_plot(new HistogramPlot), m_logCounts(new QCheckBox("Log counts", this)),
      m_logMagnitude(new QCheckBox("Log magnitude", this)), m_leftOut(new ElidedLabel(Tone::Muted)),
      m_quantiles(new MetricStrip(this))
{
    m_leftOut->setParent(this);
    for (QWidget* part : std::initializer_list<QWidget*>{m_logCounts, m_logMagnitude, m_leftOut}) {
        part->setHidden(style == Style::Bare);
    }
    m_quantiles->setHidden(style != Style::Full);
    if (style != Style::Bare) {
        addControls();
    }
    body().addWidget(m_plot, 1);
    if (style == Style::Full) {
        body().addLayout(row({m_quantiles}, {16, 2, 16, 10}));
    }
    connect(m_plot, &HistogramPlot::rangeWanted, this, &HistogramView::showRange);
    connect(m_logCounts, &QCheckBox::toggled, m_plot, &HistogramPlot::setLogCounts);
    connect(m_logMagnitude, &QCheckBox::toggled, this, [this] { showRange({}); });
}

void HistogramView::setSeries(std::vector<Series> series, const QString& quantity)
{
    m_series = std::move(series);
    m_quantileTask = {};
    m_plot->setQuantity(quantity);
    m_plot->setFileStem(m_series.size() == 1 ? m_series.front().name + "-histogram" : "histograms");
    invalidate();
}

void HistogramView::setLogMagnitude(bool logarithmic)
{
    m_logMagnitude->setChecked(logarithmic);
}

void HistogramView::setLogCounts(bool logarithmic)
{
    m_logCounts->setChecked(logarithmic);
}

void HistogramView::markRangeOf(std::optional<DType> dtype)
{
    m_plot->setMarkedDType(dtype);
    if (dtype) {
        setLogMagnitude(true); // Only there can both ends of a dtype's range be seen.
    }
}

void HistogramView::refresh()
{
    showRange({});
}

void HistogramView::clearContent()
{
    m_plot->setHistograms({}, {}, true);
    m_leftOut->clear();
    m_quantiles->setMetrics({});
}

void HistogramView::addControls()
{
    QHBoxLayout* controls = row({m_logCounts, m_logMagnitude}, {16, 8, 16, 0});
    controls->setSpacing(14);
    if (m_style == Style::Full) {
        QComboBox* marked = comboBox("Mark the range of", {"Mark a dtype's range…"});
        for (const DType dtype : markableDTypes) {
            marked->addItem("Range of " + toQt(nameOf(dtype)));
        }
        connect(marked, &QComboBox::currentIndexChanged, this, [this](int position) {
            markRangeOf(position > 0 ? std::optional(markableDTypes[position - 1]) : std::nullopt);
        });
        controls->addWidget(marked);
    }
    m_leftOut->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    controls->addWidget(m_leftOut, 1);
    body().addLayout(controls);
}

void HistogramView::showRange(std::optional<std::pair<double, double>> range)
{
    if (m_series.empty()) {
        clearContent();
        return;
    }
    if (!isVisible()) {
        invalidate();
        return;
    }
    const bool isNew = showsOldSubject();
    // More bins than the square root of the count would show only noise.
    const double useful = std::sqrt(static_cast<double>(m_series.front().values.elements()));
    const HistogramRequest request{
        .bins = static_cast<std::size_t>(std::clamp(std::min(m_plot->width() / 5.0, useful), 32.0, 240.0)),
        .range = isNew ? std::nullopt : range,
        .logMagnitude = m_logMagnitude->isChecked()};
    load(
        "Counting",
        [all = valuesIn(m_series), request](const Job& job) { return service::histograms(all, request, job); },
        [this, request, isNew](Histograms counted) {
            QStringList names;
            std::ranges::transform(m_series, std::back_inserter(names), &Series::name);
            m_plot->setHistograms(names, std::move(counted.each), !request.range);
            m_leftOut->setText(leftOutText(counted.together, request.logMagnitude));
            if (isNew && m_style == Style::Full) {
                loadQuantiles();
            }
        });
}

void HistogramView::loadQuantiles()
{
    m_quantiles->setMetrics({});
    m_quantileTask = Task(
        Priority::Interactive,
        [series = m_series.front()](const Job& job) { return service::quantiles(series.values, quantileShares, job); },
        [this](const std::vector<double>& quantiles) {
            std::vector<ShownMetric> metrics;
            for (std::size_t i = 0; i < quantiles.size(); ++i) {
                const QString share = QString::number(quantileShares[i] * 100) + "%";
                metrics.push_back(
                    {.label = quantileShares[i] == 0.5 ? "Median" : share,
                     .value = numberText(quantiles[i], 3),
                     .toolTip = share + " of the finite values are at or below " + numberText(quantiles[i], 9)});
            }
            m_quantiles->setMetrics(std::move(metrics));
        },
        [this](const Error& error) { m_leftOut->setText(describe(error)); });
}

} // namespace wscope::ui
