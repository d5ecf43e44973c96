#include "ui/plots/heat_map_plot.h"

#include "core/base/numbers.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"
#include "ui/plots/colour_bar.h"

#include <fmt/format.h>
#include <qcustomplot.h>

namespace wscope::ui {
namespace {

constexpr int normsThickness = 34;
constexpr int gap = 6;
constexpr auto rangeChanged = qOverload<const QCPRange&>(&QCPAxis::rangeChanged);

void keepInside(QCPAxis* axis, std::uint64_t length)
{
    QCPRange range = axis->range();
    if (range.size() < 1) {
        range = {range.center() - 0.5, range.center() + 0.5};
    }
    const QSignalBlocker once(axis);
    axis->setRange(range.bounded(-0.5, static_cast<double>(length) - 0.5));
}

ElementRange elementsIn(const QCPRange& range)
{
    const auto first = static_cast<std::uint64_t>(std::max(0.0, range.lower + 0.5));
    return {first, static_cast<std::uint64_t>(std::ceil(range.upper + 0.5)) - first};
}

/// The elements behind one row or column of pixels.
ElementRange blockOf(const ElementRange& all, std::uint64_t blockLength, std::size_t pixel)
{
    const std::uint64_t first = all.first + pixel * blockLength;
    return {first, std::min(blockLength, all.end() - first)};
}

/// A block shows the largest norm among its rows or columns, and a norm covers only the values in view.
QString normText(const QString& noun, const ElementRange& block, double norm, bool isWhole)
{
    const QString number = numberText(norm) + (isWhole ? "" : " in view");
    if (block.count == 1) {
        return QString("%1 %2, norm %3").arg(noun).arg(block.first).arg(number);
    }
    return QString("%1s %2–%3, largest norm %4").arg(noun).arg(block.first).arg(block.end() - 1).arg(number);
}

} // namespace

HeatMapPlot::HeatMapPlot(Place place) : Plot(Qt::Horizontal | Qt::Vertical), m_place(place)
{
    setAccessibleName("Heat map");
    canvas().yAxis->setRangeReversed(true);
    canvas().yAxis->setVisible(place != Place::Following);
    canvas().axisRect()->setMinimumMargins({4, 0, 0, 0});
    canvas().axisRect()->setAutoMargins(QCP::msLeft | QCP::msBottom);
    for (QCPAxis* axis : {canvas().xAxis, canvas().yAxis}) {
        setIntegral(axis);
        axis->grid()->setVisible(false);
        connect(axis, rangeChanged, this,
                [this, axis] { keepInside(axis, axis->orientation() == Qt::Vertical ? m_rows : m_columns); });
    }
    addPainter([this](QPainter& painter) {
        if (m_image.image.isNull()) {
            return;
        }
        painter.setFont(scaledFont(font(), 0.92));
        paintScale(painter);
        if (m_place == Place::Alone) {
            paintNorms(painter);
        }
        paintMatrix(painter);
        paintDividers(painter);
    });
    onViewMoved([this] { emit viewMoved(); });
}

void HeatMapPlot::setMatrix(std::uint64_t rows, std::uint64_t columns, const QString& rowTitle,
                            const QString& columnTitle)
{
    m_rows = std::max<std::uint64_t>(rows, 1);
    m_columns = std::max<std::uint64_t>(columns, 1);
    canvas().yAxis->setLabel(rowTitle);
    canvas().xAxis->setLabel(columnTitle);
    const QSignalBlocker rowsNotByTheUser(canvas().yAxis);
    const QSignalBlocker columnsNotByTheUser(canvas().xAxis);
    resetView();
}

void HeatMapPlot::setDividers(std::uint64_t rows, std::uint64_t columns)
{
    m_rowsInPart = rows;
    m_columnsInPart = columns;
}

void HeatMapPlot::setImage(HeatMapImage image)
{
    m_image = std::move(image);
    m_isImageDark = theme().dark;
    redraw();
}

void HeatMapPlot::lead(HeatMapPlot* other)
{
    for (const auto side : {QCPAxis::atLeft, QCPAxis::atBottom}) {
        const QCPAxis* mine = canvas().axisRect()->axis(side);
        connect(mine, rangeChanged, other, [mine, other, side] {
            QCPAxis* theirs = other->canvas().axisRect()->axis(side);
            const QSignalBlocker once(theirs);
            theirs->setRange(mine->range());
            other->canvas().replot(QCustomPlot::rpQueuedReplot);
        });
    }
}

Region HeatMapPlot::regionInSight() const
{
    return {elementsIn(canvas().yAxis->range()), elementsIn(canvas().xAxis->range())};
}

QSize HeatMapPlot::resolution() const
{
    const QSize margins(m_place == Place::Alone ? colourBarWidth(fontMetrics()) + 110 : 70, 90);
    return ((size() - margins) / 2).expandedTo({16, 16});
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> HeatMapPlot::elementAt(const QPoint& point) const
{
    if (!canvas().axisRect()->rect().contains(point)) {
        return std::nullopt;
    }
    const auto nearest = [](double coordinate, std::uint64_t length) {
        return std::min(static_cast<std::uint64_t>(std::max(0.0, coordinate + 0.5)), length - 1);
    };
    return std::pair(nearest(canvas().yAxis->pixelToCoord(point.y()), m_rows),
                     nearest(canvas().xAxis->pixelToCoord(point.x()), m_columns));
}

std::string HeatMapPlot::csv() const
{
    const HeatMap& map = m_image.map;
    std::string text = "first row \\ first column";
    for (std::size_t column = 0; column < map.columns; ++column) {
        text += fmt::format(",{}", blockOf(map.region.columns, map.blockColumns, column).first);
    }
    for (std::size_t row = 0; row < map.rows; ++row) {
        text += fmt::format("\n{}", blockOf(map.region.rows, map.blockRows, row).first);
        for (std::size_t column = 0; column < map.columns; ++column) {
            text += "," + formatExact(m_image.at(row, column));
        }
    }
    return text + "\n";
}

QString HeatMapPlot::readOutAt(const QPoint& point) const
{
    const HeatMap& map = m_image.map;
    const auto element = elementAt(point);
    if (!element || element->first < map.region.rows.first || element->second < map.region.columns.first) {
        return {};
    }
    const std::size_t row = (element->first - map.region.rows.first) / map.blockRows;
    const std::size_t column = (element->second - map.region.columns.first) / map.blockColumns;
    if (row >= map.rows || column >= map.columns) {
        return {};
    }
    return numberText(m_image.at(row, column), 6) + "\n" +
           normText("row", blockOf(map.region.rows, map.blockRows, row), map.rowNorms[row],
                    map.region.columns.count == m_columns) +
           "\n" +
           normText("column", blockOf(map.region.columns, map.blockColumns, column), map.columnNorms[column],
                    map.region.rows.count == m_rows);
}

void HeatMapPlot::resetView()
{
    canvas().xAxis->setRange(-0.5, static_cast<double>(m_columns) - 0.5);
    canvas().yAxis->setRange(-0.5, static_cast<double>(m_rows) - 0.5);
    redraw();
}

void HeatMapPlot::draw()
{
    if (std::exchange(m_isImageDark, theme().dark) != theme().dark && !m_image.image.isNull()) {
        m_image = colourIn(m_image.map, m_image.colours);
    }
    const int norms = normsThickness + 2 * gap;
    canvas().axisRect()->setMargins(m_place == Place::Alone
                                        ? QMargins(0, norms, norms + colourBarWidth(fontMetrics()), 0)
                                        : QMargins(0, colourBarHeight(fontMetrics()) + gap, 2 * gap, 0));
    canvas().xAxis->ticker()->setTickCount(width() < 420 ? 2 : 6);
}

void HeatMapPlot::resizeEvent(QResizeEvent*)
{
    draw();
    emit viewMoved();
}

QRectF HeatMapPlot::rectOf(std::size_t pixelRow, std::size_t pixelColumn) const
{
    const HeatMap& map = m_image.map;
    const auto cornerOf = [&](std::size_t row, std::size_t column) {
        const std::uint64_t across = map.region.columns.first + column * map.blockColumns;
        const std::uint64_t down = map.region.rows.first + row * map.blockRows;
        return QPointF(canvas().xAxis->coordToPixel(static_cast<double>(across) - 0.5),
                       canvas().yAxis->coordToPixel(static_cast<double>(down) - 0.5));
    };
    return {cornerOf(pixelRow, pixelColumn), cornerOf(pixelRow + 1, pixelColumn + 1)};
}

void HeatMapPlot::paintScale(QPainter& painter) const
{
    const QRect area = canvas().axisRect()->rect();
    const QList<Swatch> faults = faultSwatches(m_image.hasNaN, m_image.hasInfinity);
    if (m_place == Place::Alone) {
        const int left = area.right() + 2 * gap + normsThickness;
        paintColourBar(painter, {left, area.top(), width() - left, area.height()}, m_image.colours, faults);
    } else {
        paintLevelColourBar(painter, {area.left(), 0, area.width(), area.top() - gap}, m_image.colours, faults);
    }
}

void HeatMapPlot::paintMatrix(QPainter& painter) const
{
    painter.setClipRect(canvas().axisRect()->rect());
    const QRectF first = rectOf(0, 0);
    painter.drawImage(QRectF(first.topLeft(), rectOf(m_image.map.rows - 1, m_image.map.columns - 1).bottomRight()),
                      m_image.image);
    if (first.width() > painter.fontMetrics().horizontalAdvance("−0.0888") && first.height() > fontMetrics().height()) {
        paintNumbers(painter);
        return;
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setBrush(Qt::NoBrush);
    for (const QPoint& fault : m_image.rareFaults) {
        const QRectF ring = rectOf(fault.y(), fault.x()).adjusted(-7, -7, 7, 7);
        for (const QPen& pen : {QPen(Qt::white, 4), QPen(QColor(m_image.image.pixel(fault)), 2)}) {
            painter.setPen(pen);
            painter.drawRoundedRect(ring, 9, 9);
        }
    }
}

void HeatMapPlot::paintDividers(QPainter& painter) const
{
    constexpr double leastPixels = 4;
    const QRectF area = canvas().axisRect()->rect();
    painter.setPen(QPen(translucent(theme().dark || !m_image.colours.diverging ? Qt::white : Qt::black, 0.75), 1));
    for (const QCPAxis* axis : {canvas().xAxis, canvas().yAxis}) {
        const bool across = axis->orientation() == Qt::Horizontal;
        const std::uint64_t every = across ? m_columnsInPart : m_rowsInPart;
        if (std::abs(axis->coordToPixel(static_cast<double>(every)) - axis->coordToPixel(0)) < leastPixels) {
            continue;
        }
        for (std::uint64_t edge = every; edge < (across ? m_columns : m_rows); edge += every) {
            const double at = axis->coordToPixel(static_cast<double>(edge) - 0.5);
            painter.drawLine(across ? QLineF(at, area.top(), at, area.bottom())
                                    : QLineF(area.left(), at, area.right(), at));
        }
    }
}

void HeatMapPlot::paintNumbers(QPainter& painter) const
{
    const QRectF area = canvas().axisRect()->rect();
    for (int row = 0; row < m_image.image.height(); ++row) {
        for (int column = 0; column < m_image.image.width(); ++column) {
            if (const QRectF cell = rectOf(row, column); area.intersects(cell)) {
                painter.setPen(inkOn(m_image.image.pixel(column, row)));
                painter.drawText(cell, Qt::AlignCenter, numberText(m_image.at(row, column), cell.width() > 80 ? 4 : 2));
            }
        }
    }
}

void HeatMapPlot::paintNorms(QPainter& painter) const
{
    const HeatMap& map = m_image.map;
    const QRect area = canvas().axisRect()->rect();
    const QColor colour = translucent(theme().colour(Tone::Muted), 0.45);
    const auto lengthsOf = [](std::vector<double> norms) {
        const double largest = std::ranges::max(norms);
        std::ranges::transform(norms, norms.begin(), [&](double norm) {
            return largest > 0 && std::isfinite(largest) ? normsThickness * norm / largest : 0;
        });
        return norms;
    };
    painter.setPen(theme().colour(Tone::Muted));
    painter.drawText(QRect(area.right() + gap, 0, width(), area.top() - gap), Qt::AlignBottom, "L2 norms");
    painter.setClipRect(area.left(), 0, area.width(), area.top());
    for (std::size_t column = 0; const double length : lengthsOf(map.columnNorms)) {
        const QRectF cell = rectOf(0, column++);
        painter.fillRect(QRectF(cell.left(), area.top() - 3 - length, cell.width(), length), colour);
    }
    painter.setClipRect(area.right(), area.top(), width(), area.height());
    for (std::size_t row = 0; const double length : lengthsOf(map.rowNorms)) {
        const QRectF cell = rectOf(row++, 0);
        painter.fillRect(QRectF(area.right() + 4, cell.top(), length, cell.height()), colour);
    }
}

} // namespace wscope::ui
