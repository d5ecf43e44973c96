#include "ui/plots/histogram_plot.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/kernels/cast.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <fmt/format.h>
#include <qcustomplot.h>

namespace wscope::ui {
namespace {

constexpr double shortestBar = 3;

/// Pixels far outside the plot overflow the painter's fixed-point arithmetic.
double pixelOf(const QCPAxis* axis, double value)
{
    const QCPRange range = axis->range();
    return axis->coordToPixel(std::clamp(value, range.lower, range.upper));
}

/// Enough digits to tell two neighbouring edges apart.
int digitsBetween(double low, double high)
{
    const double ratio = std::max(std::abs(low), std::abs(high)) / (high - low);
    return std::isfinite(ratio) ? std::clamp(static_cast<int>(std::log10(ratio)) + 3, 4, 17) : 6;
}

} // namespace

HistogramPlot::HistogramPlot(QWidget* parent) : Plot(Qt::Horizontal, parent)
{
    setAccessibleName("Histogram");
    addPainter([this](QPainter& painter) {
        painter.setClipRect(canvas().axisRect()->rect());
        painter.setFont(font());
        paintLostRanges(painter);
        for (std::size_t series = 0; series < m_histograms.size() && !m_isOffScale; ++series) {
            paintBars(painter, series);
        }
        paintLegend(painter);
    });
    onViewMoved([this] { emit rangeWanted(std::pair(canvas().xAxis->range().lower, canvas().xAxis->range().upper)); });
}

void HistogramPlot::setHistograms(QStringList names, std::vector<Histogram> histograms, bool fit)
{
    m_names = std::move(names);
    m_histograms = std::move(histograms);
    if (fit) {
        fitRange();
    }
    redraw();
}

void HistogramPlot::setLogCounts(bool logarithmic)
{
    m_logCounts = logarithmic;
    redraw();
}

void HistogramPlot::setMarkedDType(std::optional<DType> dtype)
{
    m_marked = dtype;
    redraw();
}

std::string HistogramPlot::csv() const
{
    std::string text = "series,from,to,count\n";
    for (std::size_t series = 0; series < m_histograms.size(); ++series) {
        const Histogram& histogram = m_histograms[series];
        for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
            text +=
                fmt::format("{},{},{},{}\n", csvText(m_names[series].toStdString()), formatExact(histogram.edges[bin]),
                            formatExact(histogram.edges[bin + 1]), histogram.counts[bin]);
        }
    }
    return text;
}

QString HistogramPlot::readOutAt(const QPoint& point) const
{
    const double value = canvas().xAxis->pixelToCoord(point.x());
    QString range;
    QString counts;
    for (std::size_t series = 0; series < m_histograms.size(); ++series) {
        const std::vector<double>& edges = m_histograms[series].edges;
        const auto above = std::ranges::upper_bound(edges, value);
        if (above == edges.begin() || above == edges.end() || !canvas().axisRect()->rect().contains(point)) {
            continue;
        }
        const int digits = digitsBetween(*(above - 1), *above);
        range = numberText(*(above - 1), digits) + " to " + numberText(*above, digits);
        counts += "\n" + (m_histograms.size() > 1 ? m_names[series] + ": " : QString()) +
                  countText(m_histograms[series].counts[above - edges.begin() - 1], "value");
    }
    return range + counts;
}

void HistogramPlot::draw()
{
    double tallest = m_logCounts ? 10 : 1; // Under a decade, a log axis would have ticks at fractions.
    for (const Histogram& histogram : m_histograms) {
        for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
            tallest = std::max(tallest, histogram.height(bin));
        }
    }
    QCPAxis* counts = canvas().yAxis;
    setLogarithmic(counts, m_logCounts);
    if (!m_logCounts) {
        setIntegral(counts);
    }
    const double headroom = m_marked ? 0.2 : 0.08; // The names of the marked ranges stand above the bars.
    counts->setRange(m_logCounts ? 0.5 : 0,
                     m_logCounts ? std::pow(2 * tallest, 1 + headroom) : tallest * (1 + headroom));
    counts->setLabel("count");
    counts->ticker()->setTickCount(height() < 220 ? 3 : 5);
    canvas().xAxis->ticker()->setTickCount(width() < 420 ? 3 : 6);
    canvas().xAxis->setLabel(isLogMagnitude() ? "|" + m_quantity + "|" : m_quantity);
    for (QCPAxis* axis : {canvas().xAxis, counts}) {
        axis->setTickLabels(hasBins() && !m_isOffScale);
    }
}

bool HistogramPlot::hasBins() const
{
    return std::ranges::any_of(m_histograms, [](const Histogram& one) { return !one.counts.empty(); });
}

void HistogramPlot::fitRange()
{
    const QSignalBlocker notByTheUser(canvas().xAxis);
    setLogarithmic(canvas().xAxis, isLogMagnitude());
    const auto filled = std::ranges::find_if(m_histograms, [](const Histogram& one) { return !one.edges.empty(); });
    // An axis ignores a range beyond about 1e250, and would keep that of the tensor before.
    m_isOffScale = filled != m_histograms.end() && !QCPRange::validRange(filled->edges.front(), filled->edges.back());
    if (filled != m_histograms.end()) {
        canvas().xAxis->setRange(filled->edges.front(), filled->edges.back());
        canvas().xAxis->scaleRange(1.04);
    }
}

void HistogramPlot::paintBars(QPainter& painter, std::size_t series) const
{
    const Histogram& histogram = m_histograms[series];
    const QColor colour = theme().seriesColour(series);
    const double floor = canvas().axisRect()->bottom();
    QPolygonF outline;
    const auto finishRun = [&] {
        if (!outline.isEmpty()) {
            outline.prepend({outline.front().x(), floor});
            outline.append({outline.back().x(), floor});
            painter.drawPolygon(outline);
            outline.clear();
        }
    };
    // The first of two has a thicker line, which still shows where the second lies exactly on it.
    painter.setPen(QPen(colour, series == 0 && m_histograms.size() == 2 ? 3 : 1));
    painter.setBrush(translucent(colour, m_histograms.size() > 1 ? 0.25 : 0.5));
    for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
        const double left = std::round(pixelOf(canvas().xAxis, histogram.edges[bin]));
        const double right = std::round(pixelOf(canvas().xAxis, histogram.edges[bin + 1]));
        const QCPRange view = canvas().xAxis->range();
        if (histogram.counts[bin] == 0 || histogram.edges[bin + 1] < view.lower || histogram.edges[bin] > view.upper) {
            finishRun();
            continue;
        }
        const double top = std::round(std::min(pixelOf(canvas().yAxis, histogram.height(bin)), floor - shortestBar));
        outline << QPointF(left, top) << QPointF(right, top);
    }
    finishRun();
}

void HistogramPlot::paintLostRanges(QPainter& painter) const
{
    if (!m_marked || m_histograms.empty()) {
        return;
    }
    const NumericRange range = rangeOf(*m_marked);
    const QRect area = canvas().axisRect()->rect();
    const auto shade = [&](double from, double to, Tone tone, const QString& label) {
        for (const double sign : {1.0, -1.0}) {
            const QRectF band = QRectF(QPointF(pixelOf(canvas().xAxis, sign * from), area.top()),
                                       QPointF(pixelOf(canvas().xAxis, sign * to), area.bottom()))
                                    .normalized();
            painter.fillRect(band, translucent(theme().colour(tone), 0.13));
            if (band.width() > fontMetrics().horizontalAdvance(label.section(' ', 0, 0)) + 6) {
                painter.setPen(theme().colour(tone));
                painter.drawText(band.adjusted(0, 4, 0, 0), Qt::AlignHCenter | Qt::TextWordWrap, label);
            }
        }
    };
    shade(0, range.smallest / 2, Tone::Error, "flushed to zero");
    shade(range.smallest / 2, range.smallestNormal, Tone::Warning, "subnormal");
    shade(range.largest, INFINITY, Tone::Error, "overflows");
}

void HistogramPlot::paintLegend(QPainter& painter) const
{
    const QRect area = canvas().axisRect()->rect();
    if (!m_histograms.empty() && (!hasBins() || m_isOffScale)) {
        painter.setPen(theme().colour(Tone::Muted));
        const char* empty = isLogMagnitude() ? "No finite values but zeros" : "No finite values";
        painter.drawText(area, Qt::AlignCenter,
                         m_isOffScale ? "These values are too extreme to plot; saving as CSV gives the counts" : empty);
    }
    for (int series = 0; m_names.size() > 1 && series < m_names.size(); ++series) {
        const QString name = fontMetrics().elidedText(m_names[series], Qt::ElideMiddle, area.width() * 2 / 5);
        const int line = fontMetrics().height() + 2;
        const QRect place(area.left(), area.top() + 4 + (series + (m_marked ? 1 : 0)) * line, area.width() - 20, line);
        painter.fillRect(place.right() + 6, place.center().y() - 3, 9, 9, theme().seriesColour(series));
        painter.setPen(theme().colour(Tone::Text));
        painter.drawText(place, Qt::AlignRight | Qt::AlignVCenter, name);
    }
}

} // namespace wscope::ui
