#include "ui/plots/line_plot.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "ui/base/icons.h"
#include "ui/base/text.h"

#include <qcustomplot.h>

namespace wscope::ui {
namespace {

bool isDrawn(const LinePlot::Point& point)
{
    return point.value && std::isfinite(*point.value);
}

} // namespace

LinePlot::LinePlot(QString quantity, QWidget* parent) : Plot(Qt::Horizontal, parent), m_quantity(std::move(quantity))
{
    setAccessibleName(m_quantity);
    setFileStem(m_quantity.toLower());
    setIntegral(canvas().xAxis);
    canvas().yAxis->setLabel(m_quantity);
    addPainter([this](QPainter& painter) { paintPoints(painter); });
}

void LinePlot::setPoints(std::vector<Point> points, const QString& stepTitle)
{
    m_points = std::move(points);
    canvas().xAxis->setLabel(stepTitle);
    resetView();
}

std::string LinePlot::csv() const
{
    std::string text = "checkpoint,step," + csvText(m_quantity.toStdString()) + "\n";
    for (const Point& point : m_points) {
        text += csvText(point.label.toStdString()) + "," + formatExact(point.step) + "," +
                (point.value ? formatExact(*point.value) : "") + "\n";
    }
    return text;
}

QString LinePlot::readOutAt(const QPoint& point) const
{
    const double step = canvas().xAxis->pixelToCoord(point.x());
    const auto nearest =
        std::ranges::min_element(m_points, {}, [&](const Point& one) { return std::abs(one.step - step); });
    if (nearest == m_points.end() || !nearest->value || !canvas().axisRect()->rect().contains(point)) {
        return {};
    }
    return nearest->label + "\n" + m_quantity + ": " + numberText(*nearest->value, 6) +
           (nearest->faulty ? "\nHolds NaN or Inf, which this leaves out" : "");
}

void LinePlot::resetView()
{
    if (!m_points.empty()) {
        const auto [first, last] = std::ranges::minmax(m_points | std::views::transform(&Point::step));
        const double margin = last > first ? (last - first) * 0.06 : 1;
        canvas().xAxis->setRange(first - margin, last + margin);
    }
    redraw();
}

void LinePlot::draw()
{
    double low = INFINITY;
    double high = 0;
    for (const Point& point : m_points | std::views::filter(isDrawn)) {
        low = std::min(low, *point.value);
        high = std::max(high, *point.value);
    }
    constexpr double farApart = 50;
    const bool logarithmic = low > 0 && high > farApart * low;
    setLogarithmic(canvas().yAxis, logarithmic);
    canvas().yAxis->ticker()->setTickCount(4);
    canvas().xAxis->ticker()->setTickCount(4);
    const double headroom = logarithmic ? 3 : 1.15;
    canvas().yAxis->setRange(logarithmic ? low / 2 : 0, high > 0 ? high * headroom : 1);
}

void LinePlot::paintPoints(QPainter& painter) const
{
    const QRect area = canvas().axisRect()->rect();
    const QColor colour = theme().seriesColour(0);
    painter.setClipRect(area.adjusted(0, -8, 0, 8));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colour, 1.8));
    painter.setBrush(colour);
    std::optional<QPointF> previous;
    for (const Point& point : m_points) {
        const QPointF place(canvas().xAxis->coordToPixel(point.step),
                            isDrawn(point) ? canvas().yAxis->coordToPixel(*point.value) : area.top());
        if (isDrawn(point)) {
            painter.drawLine(previous.value_or(place), place);
            painter.drawEllipse(place, 2.2, 2.2);
        }
        if (point.faulty) {
            painter.fillRect(QRectF(place.x() - 8, area.top(), 16, area.height()),
                             translucent(theme().colour(Tone::Error), 0.12));
            iconOf(Tone::Error).paint(&painter, QRect(static_cast<int>(place.x()) - 7, area.bottom() - 18, 14, 14));
        }
        previous = isDrawn(point) ? std::optional(place) : std::nullopt;
    }
}

} // namespace wscope::ui
