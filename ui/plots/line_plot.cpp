#include "ui/plots/line_plot.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "ui/base/icons.h"
#include "ui/base/text.h"

#include <qcustomplot.h>

#include <ranges>

namespace wscope::ui {
namespace {

constexpr int sampleWidth = 18;
constexpr int gap = 6;
constexpr int longestName = 190;

bool isDrawn(const LinePlot::Point& point)
{
    return point.value && std::isfinite(*point.value);
}

const LinePlot::Point* nearestOf(const LinePlot::Line& line, double step)
{
    if (line.points.empty()) {
        return nullptr;
    }
    auto next = std::ranges::lower_bound(line.points, step, {}, &LinePlot::Point::step);
    if (next == line.points.end() ||
        (next != line.points.begin() && step - std::prev(next)->step < next->step - step)) {
        --next;
    }
    return &*next;
}

/// Adds a point, keeping only the first, highest, lowest and last of each column of pixels. A log has many more.
void addThinned(QPolygonF& path, const QPointF& place)
{
    const qsizetype size = path.size();
    if (size < 4 || std::floor(path[size - 4].x()) != std::floor(place.x())) {
        path << place;
        return;
    }
    const auto [low, high] = std::minmax({path[size - 3].y(), path[size - 2].y(), path[size - 1].y()});
    path[size - 3].setY(low);
    path[size - 2].setY(high);
    path[size - 1] = place;
}

} // namespace

LinePlot::LinePlot(QString quantity, QWidget* parent) : Plot(Qt::Horizontal, parent), m_quantity(std::move(quantity))
{
    setAccessibleName(m_quantity);
    setFileStem(m_quantity.toLower());
    setIntegral(canvas().xAxis);
    addPainter([this](QPainter& painter) {
        painter.setFont(scaledFont(font(), 0.92));
        painter.setRenderHint(QPainter::Antialiasing);
        paintCaption(painter);
        paintLegend(painter);
        painter.setClipRect(canvas().axisRect()->rect().adjusted(0, -4, 0, 4));
        paintMarks(painter);
        for (std::size_t line = 0; line < m_lines.size(); ++line) {
            paintLine(painter, line);
        }
    });
}

void LinePlot::setLines(std::vector<Line> lines, const QString& stepTitle, Marks marks)
{
    m_lines = std::move(lines);
    m_stepTitle = stepTitle;
    m_marks = std::move(marks);
    resetView();
}

void LinePlot::setScale(Scale scale)
{
    m_scale = scale;
    redraw();
}

void LinePlot::stackWith(const std::vector<LinePlot*>& others)
{
    m_stack = others;
    connect(&canvas(), &QCustomPlot::mouseMove, this,
            [this](const QMouseEvent* event) { moveCursor(canvas().xAxis->pixelToCoord(event->pos().x())); });
    connect(canvas().xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [this](const QCPRange& range) {
        for (const LinePlot* plot : m_stack) {
            const QSignalBlocker once(plot->canvas().xAxis);
            plot->canvas().xAxis->setRange(range);
            plot->canvas().replot(QCustomPlot::rpQueuedReplot);
        }
    });
}

std::string LinePlot::csv() const
{
    std::string text =
        "line,label," + csvText(m_stepTitle.toStdString()) + "," + csvText(m_quantity.toStdString()) + "\n";
    for (const Line& line : m_lines) {
        for (const Point& point : line.points) {
            text += csvText(line.name.toStdString()) + "," + csvText(point.label.toStdString()) + "," +
                    formatExact(point.step) + "," + (point.value ? formatExact(*point.value) : "") + "\n";
        }
    }
    return text;
}

QString LinePlot::readOutAt(const QPoint& point) const
{
    const Point* best = nullptr;
    QString name;
    double bestDistance = HUGE_VAL;
    for (const Line& line : m_lines) {
        const Point* nearest = nearestOf(line, canvas().xAxis->pixelToCoord(point.x()));
        if (nearest == nullptr || !nearest->value) {
            continue;
        }
        const double down = isDrawn(*nearest) ? canvas().yAxis->coordToPixel(*nearest->value) - point.y() : 0;
        if (const double distance = std::hypot(canvas().xAxis->coordToPixel(nearest->step) - point.x(), down);
            distance < bestDistance) {
            best = nearest;
            name = m_lines.size() > 1 ? line.name : QString();
            bestDistance = distance;
        }
    }
    if (best == nullptr || !canvas().axisRect()->rect().contains(point)) {
        return {};
    }
    const QString place = best->label.isEmpty() ? m_stepTitle + " " + numberText(best->step, 12) : best->label;
    return dotted({place, name}) + "\n" + m_quantity + ": " + numberText(*best->value, 6) +
           (best->faulty && isDrawn(*best) ? "\nHolds NaN or Inf, which this leaves out" : "");
}

void LinePlot::resetView()
{
    std::vector<double> ends;
    for (const LinePlot* plot : m_stack.empty() ? std::vector{this} : m_stack) {
        ends.insert(ends.end(), plot->m_marks.ticks.begin(), plot->m_marks.ticks.end());
        for (const Line& line : plot->m_lines) {
            if (!line.points.empty()) {
                ends.insert(ends.end(), {line.points.front().step, line.points.back().step});
            }
        }
    }
    if (!ends.empty()) {
        const auto [first, last] = std::ranges::minmax(ends);
        const double margin = last > first ? (last - first) * 0.025 : 1;
        canvas().xAxis->setRange(first - margin, last + margin);
    }
    redraw();
}

void LinePlot::draw()
{
    double low = HUGE_VAL;
    double lowestPositive = HUGE_VAL;
    double high = 0;
    int widestName = 0;
    for (const Line& line : m_lines) {
        widestName = std::max(widestName, std::min(longestName, fontMetrics().horizontalAdvance(line.name)));
        for (const Point& point : line.points | std::views::filter(isDrawn)) {
            low = std::min(low, *point.value);
            lowestPositive = *point.value > 0 ? std::min(lowestPositive, *point.value) : lowestPositive;
            high = std::max(high, *point.value);
        }
    }
    constexpr double farApart = 50;
    const bool logarithmic =
        m_scale == Scale::Fitting ? low > 0 && high > farApart * low : m_scale == Scale::Logarithmic && high > 0;
    setLogarithmic(canvas().yAxis, logarithmic);
    if (logarithmic) {
        // The range holds at least one power of ten, so that there is a tick to read it by.
        const double top = high * 1.5;
        canvas().yAxis->setRange(std::min(lowestPositive / 1.5, std::pow(10, std::floor(std::log10(top)))), top);
    } else {
        canvas().yAxis->setRange(std::min(0.0, low * 1.1), high > 0 ? high * 1.1 : 1);
    }
    const bool isCompact = !m_stack.empty() && !isBeingSaved();
    canvas().yAxis->ticker()->setTickCount(isCompact ? 2 : 5);
    canvas().yAxis->setLabel(isCompact ? "" : m_quantity + (logarithmic ? " (log scale)" : ""));
    canvas().xAxis->setLabel(isCompact ? "" : m_stepTitle);
    const int top = fontMetrics().height() + gap;
    canvas().axisRect()->setMinimumMargins({isCompact ? fontMetrics().horizontalAdvance("−0.0000888") : 0, top,
                                            hasSideLegend() ? widestName + sampleWidth + 3 * gap : 2 * gap, 0});
}

void LinePlot::leaveEvent(QEvent* event)
{
    moveCursor(std::nullopt);
    Plot::leaveEvent(event);
}

void LinePlot::moveCursor(std::optional<double> step)
{
    for (LinePlot* plot : m_stack) {
        plot->m_cursor = step;
        plot->canvas().replot(QCustomPlot::rpQueuedReplot);
    }
}

QPen LinePlot::penOf(std::size_t line) const
{
    constexpr std::array styles{Qt::SolidLine, Qt::DashLine, Qt::DotLine, Qt::DashDotLine};
    // A few lines each get a pattern as well as a colour. Many reuse the colours, with a pattern for each round.
    const std::size_t pattern = hasSideLegend() ? line / theme().series.size() : line;
    return {theme().seriesColour(line), 1.7, styles[pattern % styles.size()]};
}

void LinePlot::paintMarks(QPainter& painter) const
{
    const QRectF area = canvas().axisRect()->rect();
    const auto across = [this](double step) { return canvas().xAxis->coordToPixel(step); };
    for (const auto& [from, to] : m_marks.warnings) {
        painter.fillRect(QRectF(across(from) - 1, area.top(), across(to) - across(from) + 2, area.height()),
                         translucent(theme().colour(Tone::Warning), 0.16));
    }
    painter.setPen(theme().colour(Tone::Muted));
    for (const double tick : m_marks.ticks) {
        painter.drawLine(QPointF(across(tick), area.bottom()), QPointF(across(tick), area.bottom() - 4));
    }
    if (m_cursor && !isBeingSaved()) {
        painter.setPen(QPen(theme().colour(Tone::Muted), 1, Qt::DashLine));
        painter.drawLine(QPointF(across(*m_cursor), area.top()), QPointF(across(*m_cursor), area.bottom()));
    }
}

void LinePlot::paintLine(QPainter& painter, std::size_t line) const
{
    const QRect area = canvas().axisRect()->rect();
    const std::vector<Point>& points = m_lines[line].points;
    const bool hasDots = std::ssize(points) < area.width() / 12;
    QPolygonF path;
    const auto flush = [&] {
        painter.setPen(penOf(line));
        painter.drawPolyline(path);
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme().seriesColour(line));
        for (qsizetype i = 0; i < path.size() && (hasDots || path.size() == 1); ++i) {
            painter.drawEllipse(path[i], 2.6, 2.6);
        }
        path.clear();
    };
    double lastFault = -HUGE_VAL;
    for (const Point& point : points) {
        const double across = canvas().xAxis->coordToPixel(point.step);
        if (isDrawn(point)) {
            addThinned(path, {across, canvas().yAxis->coordToPixel(*point.value)});
        } else {
            flush();
        }
        if (point.faulty && across > lastFault + 16 && across < area.right()) {
            lastFault = across;
            painter.fillRect(QRectF(across - 8, area.top(), 16, area.height()),
                             translucent(theme().colour(Tone::Error), 0.12));
            iconOf(Tone::Error).paint(&painter, QRect(static_cast<int>(across) - 7, area.bottom() - 18, 14, 14));
        }
    }
    flush();
}

/// A stacked plot has no room for an upright title, so its name stands above it with the values at the cursor.
void LinePlot::paintCaption(QPainter& painter) const
{
    if (m_stack.empty() || isBeingSaved()) {
        return;
    }
    QString caption = m_quantity + (canvas().yAxis->scaleType() == QCPAxis::stLogarithmic ? " (log scale)" : "") +
                      " by " + m_stepTitle;
    for (const Line& line : m_lines) {
        if (const Point* point = m_cursor ? nearestOf(line, *m_cursor) : nullptr; point != nullptr && point->value) {
            caption += QString("  ·  %1 at %2").arg(numberText(*point->value), numberText(point->step, 12));
        }
    }
    const QRect area = canvas().axisRect()->rect();
    painter.setPen(theme().colour(Tone::Text));
    painter.drawText(QRect(area.left(), 0, area.width(), area.top() - 2), Qt::AlignBottom, caption);
}

void LinePlot::paintLegend(QPainter& painter) const
{
    // In a stack, the pointer's values take the place of the legend.
    if (m_lines.size() < 2 || (m_cursor && !isBeingSaved())) {
        return;
    }
    const QRect area = canvas().axisRect()->rect();
    const QFontMetrics metrics = painter.fontMetrics();
    QStringList names;
    int total = 0;
    for (const Line& line : m_lines) {
        names << metrics.elidedText(line.name, Qt::ElideMiddle, longestName);
        total += metrics.horizontalAdvance(names.back()) + sampleWidth + 3 * gap;
    }
    QPoint corner = hasSideLegend() ? QPoint(area.right() + 2 * gap, area.top()) : QPoint(area.right() - total, 2);
    for (std::size_t line = 0; const QString& name : names) {
        painter.setPen(penOf(line++));
        painter.drawLine(corner + QPoint(0, metrics.height() / 2), corner + QPoint(sampleWidth, metrics.height() / 2));
        painter.setPen(theme().colour(Tone::Muted));
        painter.drawText(corner + QPoint(sampleWidth + gap, metrics.ascent()), name);
        corner += hasSideLegend() ? QPoint(0, metrics.height() + 2)
                                  : QPoint(metrics.horizontalAdvance(name) + sampleWidth + 3 * gap, 0);
    }
}

} // namespace wscope::ui
