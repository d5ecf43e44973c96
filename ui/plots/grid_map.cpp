#include "ui/plots/grid_map.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

#include "ui/base/text.h"
#include "ui/base/theme.h"
#include "ui/widgets/focus.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr int gap = 6;
constexpr int longestLabel = 170;
constexpr double slant = 40; // degrees
constexpr QSize smallestCell(5, 3);
constexpr QSizeF largestCell(110, 44);

QFont labelFont(const QFont& font)
{
    return scaledFont(font, 0.92);
}

int widestOf(const QStringList& labels, const QFontMetrics& metrics)
{
    const auto longest = std::ranges::max_element(labels, {}, &QString::size);
    return longest == labels.end() ? 0 : std::min(longestLabel, metrics.horizontalAdvance(*longest) * 11 / 10);
}

/// Zero, NaN and Inf have colours of their own.
bool isOnScale(const Grid::Cell& cell)
{
    return cell.value && std::isfinite(*cell.value) && *cell.value != 0;
}

} // namespace

void Grid::fitColours()
{
    double low = INFINITY;
    double high = -INFINITY;
    for (const Cell& cell : cells) {
        if (isOnScale(cell)) {
            low = std::min(low, *cell.value);
            high = std::max(high, *cell.value);
        }
    }
    if (low >= high) {
        colours = high > 0 ? ColourMap{.low = high / 2, .high = high * 2, .logarithmic = true}
                           : ColourMap{.low = std::min(0.0, low)};
    } else {
        colours = {.low = low, .high = high, .logarithmic = low > 0};
    }
}

GridMap::GridMap(QWidget* parent) : FigureWidget(parent)
{
    setAccessibleName("Layer map");
}

void GridMap::setGrid(Grid grid, const QString& emptyText)
{
    m_grid = std::move(grid);
    m_emptyText = emptyText;
    const QFontMetrics metrics(labelFont(font()));
    m_rowLabelWidth = widestOf(m_grid.rows, metrics);
    m_columnLabelWidth = widestOf(m_grid.columns, metrics);
    const auto has = [this](int kind) {
        return std::ranges::any_of(
            m_grid.cells, [kind](const auto& cell) { return cell.value && std::fpclassify(*cell.value) == kind; });
    };
    m_faults = faultSwatches(has(FP_NAN), has(FP_INFINITE));
    m_hasZero = has(FP_ZERO);
    if (m_current.x() >= m_grid.columns.size() || m_current.y() >= m_grid.rows.size()) {
        m_current = {};
    }
    arrange();
    updateGeometry();
    update();
}

QRectF GridMap::rectOf(int row, int column) const
{
    const auto cornerOf = [this](int down, int across) {
        return QPointF(std::round(m_area.left() + m_area.width() * across / m_grid.columns.size()),
                       std::round(m_area.top() + m_area.height() * down / m_grid.rows.size()));
    };
    return {cornerOf(row, column), cornerOf(row + 1, column + 1)};
}

std::string GridMap::csv() const
{
    std::string text = csvText(m_grid.rowTitle.toStdString());
    for (const QString& column : m_grid.columns) {
        text += "," + csvText(column.toStdString());
    }
    for (int row = 0; row < m_grid.rows.size(); ++row) {
        text += "\n" + csvText(m_grid.rows[row].toStdString());
        for (int column = 0; column < m_grid.columns.size(); ++column) {
            const std::optional<double>& value = m_grid.at(row, column).value;
            text += "," + (value ? formatExact(*value) : "");
        }
    }
    return text + "\n";
}

QString GridMap::scaleNote() const
{
    return m_grid.quantity + ". " + m_grid.colours.note();
}

QString GridMap::readOutAt(const QPoint& point) const
{
    const auto place = cellAt(point);
    if (!place) {
        return {};
    }
    const Grid::Cell& cell = m_grid.at(place->y(), place->x());
    if (!cell.value) {
        return cell.key.empty() ? QString() : oneLine(cell.key) + "\nNot measured";
    }
    return oneLine(cell.key) + "\n" +
           (std::isnan(*cell.value) ? "Holds NaN" : m_grid.quantity + ": " + numberText(*cell.value));
}

QSize GridMap::minimumSizeHint() const
{
    // Beyond this the cells get thinner, since a long run must not push the window off the screen.
    constexpr QSize mostWanted(420, 300);
    return QSize(static_cast<int>(m_grid.columns.size()) * smallestCell.width(),
                 static_cast<int>(m_grid.rows.size()) * smallestCell.height())
        .boundedTo(mostWanted)
        .grownBy(margins());
}

void GridMap::paintEvent(QPaintEvent* event)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().base);
    painter.setPen(theme().colour(Tone::Muted));
    if (m_grid.cells.empty()) {
        painter.drawText(rect().adjusted(20, 0, -20, 0), Qt::AlignCenter | Qt::TextWordWrap, m_emptyText);
        return;
    }
    painter.setFont(labelFont(font()));
    paintLabels(painter);
    for (int row = 0; row < m_grid.rows.size(); ++row) {
        for (int column = 0; column < m_grid.columns.size(); ++column) {
            if (const QRectF area = rectOf(row, column); area.intersects(event->rect())) {
                paintCell(painter, area, m_grid.at(row, column));
            }
        }
    }
    paintLegend(painter);
    if (hasFocus() && !isBeingSaved()) {
        for (const QPen& pen :
             {QPen(theme().base, 5), QPen(theme().colour(Tone::Text), 2)}) { // One shows on any colour.
            painter.setPen(pen);
            painter.drawRect(rectOf(m_current.y(), m_current.x()));
        }
    }
}

void GridMap::resizeEvent(QResizeEvent*)
{
    arrange();
}

void GridMap::mouseReleaseEvent(QMouseEvent* event)
{
    if (const auto place = cellAt(event->pos()); place && event->button() == Qt::LeftButton) {
        m_current = *place;
        pick();
    }
}

void GridMap::keyPressEvent(QKeyEvent* event)
{
    static const QMap<int, QPoint> steps = {
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    const QRect all(0, 0, static_cast<int>(m_grid.columns.size()), static_cast<int>(m_grid.rows.size()));
    if (steps.contains(event->key()) && all.contains(m_current + steps[event->key()])) {
        m_current += steps[event->key()];
        showReadOut(rectOf(m_current.y(), m_current.x()).center().toPoint());
        update();
    } else if ((isEnter(*event) || event->key() == Qt::Key_Space) && all.contains(m_current)) {
        pick();
    } else {
        FigureWidget::keyPressEvent(event);
    }
}

QMargins GridMap::margins() const
{
    const int line = fontMetrics().height();
    const auto top = static_cast<int>(m_columnLabelWidth * std::sin(qDegreesToRadians(slant))) + line;
    return {line + 2 * gap + m_rowLabelWidth, top, 2 * gap + colourBarWidth(fontMetrics()), gap};
}

void GridMap::arrange()
{
    m_area = rect().marginsRemoved(margins());
    m_area.setSize(m_area.size().boundedTo(
        {largestCell.width() * m_grid.columns.size(), largestCell.height() * m_grid.rows.size()}));
}

std::optional<QPoint> GridMap::cellAt(const QPoint& point) const
{
    const QPointF inside = point - m_area.topLeft();
    if (m_grid.cells.empty() || !QRectF({}, m_area.size() - QSizeF(1, 1)).contains(inside)) {
        return std::nullopt;
    }
    return QPoint(static_cast<int>(inside.x() / m_area.width() * m_grid.columns.size()),
                  static_cast<int>(inside.y() / m_area.height() * m_grid.rows.size()));
}

void GridMap::paintLabels(QPainter& painter) const
{
    const QFontMetrics metrics = painter.fontMetrics();
    const double line = metrics.height();
    const auto everyRow = static_cast<int>(std::ceil(line * m_grid.rows.size() / std::max(1.0, m_area.height())));
    for (int row = 0; row < m_grid.rows.size(); row += everyRow) {
        const QRectF place(0, rectOf(row, 0).center().y() - line / 2, m_area.left() - gap, line);
        painter.drawText(place, Qt::AlignRight, metrics.elidedText(m_grid.rows[row], Qt::ElideMiddle, longestLabel));
    }
    const double columnWidth = std::max(1.0, m_area.width()) / m_grid.columns.size();
    const bool level = m_columnLabelWidth < columnWidth;
    // Labels stand close if that lets each column have one. Otherwise they may as well have room.
    const auto everyColumn = 1.3 * line <= columnWidth ? 1 : static_cast<int>(std::ceil(2.5 * line / columnWidth));
    for (int column = 0; column < m_grid.columns.size(); column += everyColumn) {
        const QPointF foot(rectOf(0, column).center().x(), m_area.top() - 4);
        const double room = (width() - foot.x()) / std::cos(qDegreesToRadians(slant)) - line / 2;
        const QString label =
            metrics.elidedText(m_grid.columns[column], Qt::ElideMiddle, std::min(longestLabel, static_cast<int>(room)));
        painter.save();
        painter.translate(foot);
        painter.rotate(level ? 0 : -slant);
        painter.drawText(QPointF(level ? -metrics.horizontalAdvance(label) / 2.0 : 0, level ? -2 : 1), label);
        painter.restore();
    }
    painter.save();
    painter.translate(0, m_area.center().y());
    painter.rotate(-90);
    painter.drawText(QRectF(-height(), 0, 2 * height(), line), Qt::AlignCenter, m_grid.rowTitle);
    painter.restore();
}

void GridMap::paintLegend(QPainter& painter) const
{
    const int left = static_cast<int>(m_area.right()) + 2 * gap;
    QRect area(left, static_cast<int>(m_area.top()), width() - left,
               std::clamp(static_cast<int>(m_area.height()), 90, 260));
    const QList<Swatch> swatches = m_hasZero ? m_faults + QList{Swatch{theme().window.rgb(), "0"}} : m_faults;
    if (std::ranges::any_of(m_grid.cells, isOnScale)) {
        paintColourBar(painter, area, m_grid.colours, swatches);
    } else {
        area.setHeight(static_cast<int>(swatches.size()) * painter.fontMetrics().height() * 4 / 3);
        paintSwatches(painter, area, swatches);
    }
}

void GridMap::paintCell(QPainter& painter, const QRectF& area, const Grid::Cell& cell) const
{
    if (cell.key.empty()) {
        return;
    }
    const QRectF face = area.adjusted(0, 0, area.width() > 8 ? -1 : 0, area.height() > 6 ? -1 : 0);
    const bool plain = cell.value.value_or(0) == 0;
    const QRgb colour = plain ? theme().window.rgb() : m_grid.colours.colourOf(*cell.value);
    painter.fillRect(
        face, QBrush(cell.value ? QColor(colour) : theme().line, cell.value ? Qt::SolidPattern : Qt::BDiagPattern));
    if (!cell.value || isOnScale(cell)) {
        return;
    }
    painter.setPen(plain ? theme().colour(Tone::Muted) : inkOn(colour));
    // A column of zeros would run together where a lone NaN still reads well.
    const int wanted = plain ? painter.fontMetrics().height() : painter.fontMetrics().ascent();
    if (face.height() >= wanted && face.width() > 26) {
        painter.drawText(face, Qt::AlignCenter | Qt::TextDontClip, numberText(*cell.value));
    } else if (!plain) {
        painter.drawLine(face.topLeft(), face.bottomRight());
        painter.drawLine(face.bottomLeft(), face.topRight());
    }
}

void GridMap::pick()
{
    if (!m_grid.at(m_current.y(), m_current.x()).key.empty()) {
        emit cellPicked(m_current.y(), m_current.x());
    }
}

} // namespace wscope::ui
