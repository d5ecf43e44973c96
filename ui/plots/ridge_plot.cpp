#include "ui/plots/ridge_plot.h"

#include "core/base/text.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <fmt/format.h>
#include <qcustomplot.h>

namespace wscope::ui {
namespace {

constexpr double ridgeHeight = 1.25; // in steps, so that neighbours overlap a little

double edgeOf(const Sketch& sketch, std::size_t bin)
{
    return std::lerp(sketch.low, sketch.high, static_cast<double>(bin) / Sketch::bins);
}

/// Of a long run, only every few steps are drawn, counted from the last. More would make one solid block.
std::size_t strideOf(std::size_t steps)
{
    constexpr std::size_t mostRidges = 28;
    return std::max<std::size_t>((steps + mostRidges - 1) / mostRidges, 1);
}

bool isDrawn(const RidgePlot::Ridge& ridge)
{
    return ridge.stats && ridge.stats->finite() > 0;
}

} // namespace

RidgePlot::RidgePlot(QWidget* parent) : Plot(Qt::Horizontal, parent)
{
    setAccessibleName("Histograms over the steps");
    setFileStem("histograms-over-steps");
    canvas().xAxis->setLabel("value");
    canvas().yAxis->setLabel("checkpoint");
    canvas().yAxis->setRangeReversed(true);
    addPainter([this](QPainter& painter) {
        painter.setClipRect(canvas().axisRect()->rect());
        painter.setRenderHint(QPainter::Antialiasing);
        for (std::size_t position = 0; position < m_ridges.size(); ++position) {
            if (isDrawn(m_ridges[position]) && (m_ridges.size() - 1 - position) % strideOf(m_ridges.size()) == 0) {
                paintRidge(painter, position);
            }
        }
    });
}

void RidgePlot::setRidges(std::vector<Ridge> ridges)
{
    m_ridges = std::move(ridges);
    resetView();
}

std::string RidgePlot::csv() const
{
    std::string text = "checkpoint,from,to,relative_height\n";
    for (const Ridge& ridge : m_ridges | std::views::filter(isDrawn)) {
        const Sketch& sketch = ridge.stats->sketch;
        for (std::size_t bin = 0; bin < Sketch::bins; ++bin) {
            text += fmt::format("{},{},{},{:.3g}\n", csvText(ridge.label.toStdString()), edgeOf(sketch, bin),
                                edgeOf(sketch, bin + 1), sketch.height(bin));
        }
    }
    return text;
}

QString RidgePlot::readOutAt(const QPoint& point) const
{
    auto position = static_cast<std::size_t>(std::max(0.0, std::ceil(canvas().yAxis->pixelToCoord(point.y()))));
    position += position < m_ridges.size() ? (m_ridges.size() - 1 - position) % strideOf(m_ridges.size()) : 0;
    if (position >= m_ridges.size() || !isDrawn(m_ridges[position]) || !canvas().axisRect()->rect().contains(point)) {
        return {};
    }
    const Stats& stats = *m_ridges[position].stats;
    return m_ridges[position].label + "\n" + numberText(stats.min) + " to " + numberText(stats.max) + ", std " +
           numberText(stats.std);
}

void RidgePlot::resetView()
{
    double low = INFINITY;
    double high = -INFINITY;
    for (const Ridge& ridge : m_ridges | std::views::filter(isDrawn)) {
        low = std::min(low, ridge.stats->sketch.low);
        high = std::max(high, ridge.stats->sketch.high);
    }
    if (low <= high) {
        const double margin = low < high ? (high - low) * 0.03 : 1;
        canvas().xAxis->setRange(low - margin, high + margin);
    }
    redraw();
}

void RidgePlot::draw()
{
    constexpr std::size_t mostLabels = 14;
    const auto labels = QSharedPointer<QCPAxisTickerText>::create();
    const std::size_t stride = strideOf(m_ridges.size());
    canvas().yAxis->setLabel(stride == 1 ? "checkpoint" : QString("one checkpoint in %1").arg(stride));
    const std::size_t between = stride * (m_ridges.size() / stride / mostLabels + 1);
    for (std::size_t position = (m_ridges.size() - 1) % stride; position < m_ridges.size(); position += between) {
        labels->addTick(static_cast<double>(position), m_ridges[position].label);
    }
    canvas().yAxis->setTicker(labels);
    canvas().yAxis->setRange(-ridgeHeight * static_cast<double>(stride) - 0.1,
                             static_cast<double>(m_ridges.size()) - 0.9);
}

void RidgePlot::paintRidge(QPainter& painter, std::size_t position) const
{
    const Sketch& sketch = m_ridges[position].stats->sketch;
    const QCPRange view = canvas().xAxis->range();
    const double floor = canvas().yAxis->coordToPixel(static_cast<double>(position));
    const auto across = [&](std::size_t bin) {
        return canvas().xAxis->coordToPixel(std::clamp(edgeOf(sketch, bin), view.lower, view.upper));
    };
    QPolygonF outline{{across(0), floor}};
    for (std::size_t bin = 0; bin < Sketch::bins; ++bin) {
        const double top = canvas().yAxis->coordToPixel(static_cast<double>(position) -
                                                        sketch.height(bin) * ridgeHeight *
                                                            static_cast<double>(strideOf(m_ridges.size())));
        const double shown = sketch.levels[bin] > 0 ? std::min(top, floor - 3) : floor;
        outline << QPointF(across(bin), shown) << QPointF(across(bin + 1), shown);
    }
    outline << QPointF(across(Sketch::bins), floor);
    painter.setPen(QPen(theme().seriesColour(0), 1));
    painter.setBrush(translucent(theme().seriesColour(0), 0.4));
    painter.drawPolygon(outline);
}

} // namespace wscope::ui
