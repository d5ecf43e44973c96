#include "ui/checkpoint/tensor/value_grid.h"

#include "ui/base/text.h"
#include "ui/base/theme.h"
#include "ui/widgets/focus.h"
#include "ui/widgets/inline_editor.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr int padding = 8;

/// How many cells one step of a scroll bar is, whose range is an int.
std::uint64_t strideOf(std::uint64_t length)
{
    return length / (1U << 30U) + 1;
}

std::uint64_t reducedBy(std::uint64_t value, std::uint64_t amount)
{
    return value - std::min(value, amount);
}

ElementRange between(std::uint64_t a, std::uint64_t b)
{
    return {std::min(a, b), std::max(a, b) - std::min(a, b) + 1};
}

bool holds(const Region& region, ValueGrid::Place place)
{
    return place.row >= region.rows.first && place.row < region.rows.end() && place.column >= region.columns.first &&
           place.column < region.columns.end();
}

const Cell* cellIn(const Cells& cells, ValueGrid::Place place)
{
    const Region& region = cells.region;
    if (cells.cells.empty() || !holds(region, place)) {
        return nullptr;
    }
    return &cells.cells[(place.row - region.rows.first) * region.columns.count + place.column - region.columns.first];
}

} // namespace

const std::string& textOf(const Cell& cell, Notation notation)
{
    switch (notation) {
    case Notation::Brief:
        return cell.brief;
    case Notation::Exact:
        return cell.exact;
    default:
        return cell.bits;
    }
}

ValueGrid::ValueGrid(QWidget* parent) : QAbstractScrollArea(parent)
{
    setAccessibleName("Values");
    setFrameShape(NoFrame);
    setFont(fixedFont());
    setNotation(Notation::Brief);
}

void ValueGrid::setSize(std::uint64_t rows, std::uint64_t columns)
{
    if (m_size != Place{rows, columns}) {
        m_size = {rows, columns};
        m_current = m_anchor = m_first = {};
        m_cells = m_reference = {};
        m_cellSize = usualCellSize();
        const QSignalBlocker notByTheUser(this);
        scrollTo({});
    }
}

void ValueGrid::setCells(Cells cells, Cells reference)
{
    m_cells = std::move(cells);
    m_reference = std::move(reference);
    std::size_t longest = 0;
    for (const Cell& cell : m_cells.cells) {
        longest = std::max(longest, textOf(cell, m_notation).size());
    }
    // Columns only ever widen, so that they do not jitter under scrolling.
    const int width = fontMetrics().horizontalAdvance(QString(static_cast<qsizetype>(longest), '0')) + 2 * padding;
    if (width > m_cellSize.width()) {
        m_cellSize.setWidth(width);
        const QSignalBlocker notByTheUser(this);
        scrollTo(m_first);
    }
    viewport()->update();
}

void ValueGrid::setNotation(Notation notation)
{
    m_notation = notation;
    m_cellSize = usualCellSize();
    setCells(m_cells, m_reference);
    goTo(m_current);
}

Region ValueGrid::regionInSight() const
{
    const Place whole = wholeCellsInSight();
    return {{m_first.row, std::min(whole.row + 1, m_size.row - m_first.row)},
            {m_first.column, std::min(whole.column + 1, m_size.column - m_first.column)}};
}

Region ValueGrid::selection() const
{
    return {between(m_anchor.row, m_current.row), between(m_anchor.column, m_current.column)};
}

const Cell* ValueGrid::cellAt(Place place) const
{
    return cellIn(m_cells, place);
}

void ValueGrid::goTo(Place place)
{
    const Place whole = wholeCellsInSight();
    if (!holds({{m_first.row, whole.row}, {m_first.column, whole.column}}, place)) {
        scrollTo({reducedBy(place.row, whole.row / 2), reducedBy(place.column, whole.column / 2)});
    }
    moveTo(place, false);
}

void ValueGrid::follow(const ValueGrid& other)
{
    m_current = other.m_current;
    m_anchor = other.m_anchor;
    const QSignalBlocker noEcho(this);
    scrollTo(other.m_first);
}

void ValueGrid::paintEvent(QPaintEvent*)
{
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme().base);
    painter.setFont(font());
    const Region visible = regionInSight();
    for (std::uint64_t row = visible.rows.first; row < visible.rows.end(); ++row) {
        for (std::uint64_t column = visible.columns.first; column < visible.columns.end(); ++column) {
            paintCell(painter, {row, column});
        }
    }
    paintHeaders(painter);
    if (holds(visible, m_current)) {
        painter.setPen(QPen(theme().colour(Tone::Accent), hasFocus() ? 2 : 1));
        painter.drawRect(rectOf(m_current).adjusted(1, 1, -1, -1));
    }
}

void ValueGrid::resizeEvent(QResizeEvent*)
{
    scrollTo(m_first);
}

void ValueGrid::scrollContentsBy(int dx, int dy)
{
    if (!m_scrolling) {
        scrollTo({dy != 0 ? verticalScrollBar()->value() * strideOf(m_size.row) : m_first.row,
                  dx != 0 ? horizontalScrollBar()->value() * strideOf(m_size.column) : m_first.column});
    }
}

void ValueGrid::mousePressEvent(QMouseEvent* event)
{
    if (event->button() == Qt::LeftButton || !holds(selection(), placeAt(event->pos()))) {
        moveTo(placeAt(event->pos()), event->modifiers().testFlag(Qt::ShiftModifier));
    }
}

void ValueGrid::mouseMoveEvent(QMouseEvent* event)
{
    if (event->buttons().testFlag(Qt::LeftButton)) {
        moveTo(placeAt(event->pos()), true);
    }
}

void ValueGrid::mouseDoubleClickEvent(QMouseEvent*)
{
    beginTyping({});
}

void ValueGrid::keyPressEvent(QKeyEvent* event)
{
    const auto [row, column] = m_current;
    const std::uint64_t page = wholeCellsInSight().row;
    const bool far = event->modifiers().testFlag(Qt::ControlModifier);
    const QMap<int, Place> targets = {{Qt::Key_Up, {far ? 0 : reducedBy(row, 1), column}},
                                      {Qt::Key_Down, {far ? UINT64_MAX : row + 1, column}},
                                      {Qt::Key_Left, {row, far ? 0 : reducedBy(column, 1)}},
                                      {Qt::Key_Right, {row, far ? UINT64_MAX : column + 1}},
                                      {Qt::Key_PageUp, {reducedBy(row, page), column}},
                                      {Qt::Key_PageDown, {row + page, column}},
                                      {Qt::Key_Home, {far ? 0 : row, 0}},
                                      {Qt::Key_End, {far ? UINT64_MAX : row, UINT64_MAX}}};
    const bool enter = isEnter(*event);
    if (targets.contains(event->key())) {
        moveTo(targets[event->key()], event->modifiers().testFlag(Qt::ShiftModifier));
    } else if (event->matches(QKeySequence::Copy)) {
        emit copyRequested();
    } else if (enter || (!far && event->text().contains(QRegularExpression("^[-+.0-9ni]$")))) {
        beginTyping(enter ? QString() : event->text());
    } else {
        event->ignore();
    }
}

QSize ValueGrid::usualCellSize() const
{
    return {fontMetrics().horizontalAdvance("-0.0001234") + 2 * padding, fontMetrics().height() + 7};
}

QPoint ValueGrid::origin() const
{
    return {fontMetrics().horizontalAdvance(QString::number(m_size.row)) + 3 * padding, m_cellSize.height()};
}

ValueGrid::Place ValueGrid::wholeCellsInSight() const
{
    return {static_cast<std::uint64_t>(std::max(1, (viewport()->height() - origin().y()) / m_cellSize.height())),
            static_cast<std::uint64_t>(std::max(1, (viewport()->width() - origin().x()) / m_cellSize.width()))};
}

QRect ValueGrid::rectOf(Place place) const
{
    return {origin() + QPoint(static_cast<int>(place.column - m_first.column) * m_cellSize.width(),
                              static_cast<int>(place.row - m_first.row) * m_cellSize.height()),
            m_cellSize};
}

ValueGrid::Place ValueGrid::placeAt(const QPoint& point) const
{
    const QPoint inside = point - origin();
    return {m_first.row + std::max(0, inside.y()) / m_cellSize.height(),
            m_first.column + std::max(0, inside.x()) / m_cellSize.width()};
}

void ValueGrid::moveTo(Place place, bool extend)
{
    m_current = {std::min(place.row, reducedBy(m_size.row, 1)), std::min(place.column, reducedBy(m_size.column, 1))};
    m_anchor = extend ? m_anchor : m_current;
    const Place whole = wholeCellsInSight();
    scrollTo({std::clamp(m_first.row, reducedBy(m_current.row, whole.row - 1), m_current.row),
              std::clamp(m_first.column, reducedBy(m_current.column, whole.column - 1), m_current.column)});
    emit selectionChanged();
}

void ValueGrid::scrollTo(Place first)
{
    const Place whole = wholeCellsInSight();
    const auto settle = [](QScrollBar* bar, std::uint64_t wanted, std::uint64_t length, std::uint64_t inSight) {
        const std::uint64_t last = reducedBy(length, inSight);
        const std::uint64_t stride = strideOf(length);
        bar->setRange(0, static_cast<int>((last + stride - 1) / stride));
        bar->setPageStep(static_cast<int>(inSight));
        bar->setValue(static_cast<int>(std::min(wanted, last) / stride));
        return std::min(wanted, last);
    };
    m_scrolling = true;
    m_first = {settle(verticalScrollBar(), first.row, m_size.row, whole.row),
               settle(horizontalScrollBar(), first.column, m_size.column, whole.column)};
    m_scrolling = false;
    viewport()->update();
    emit viewMoved();
}

void ValueGrid::paintHeaders(QPainter& painter) const
{
    const Region visible = regionInSight();
    const auto number = [&](const QRect& area, std::uint64_t index, bool isCurrent) {
        painter.setPen(theme().colour(isCurrent ? Tone::Accent : Tone::Muted));
        painter.drawText(area.adjusted(0, 0, -padding, 0), Qt::AlignRight | Qt::AlignVCenter, QString::number(index));
    };
    for (std::uint64_t row = visible.rows.first; row < visible.rows.end(); ++row) {
        number({0, rectOf({row, m_first.column}).top(), origin().x(), m_cellSize.height()}, row, row == m_current.row);
    }
    for (std::uint64_t column = visible.columns.first; column < visible.columns.end(); ++column) {
        number(rectOf({m_first.row, column}).translated(0, -origin().y()), column, column == m_current.column);
    }
    painter.setPen(theme().line);
    painter.drawLine(0, origin().y() - 1, viewport()->width(), origin().y() - 1);
    painter.drawLine(origin().x() - 1, 0, origin().x() - 1, viewport()->height());
}

void ValueGrid::paintCell(QPainter& painter, Place place) const
{
    const QRect area = rectOf(place);
    const bool selected = holds(selection(), place);
    const QColor stripe = place.row % 2 == 1 ? theme().raised : theme().base;
    painter.fillRect(area, selected ? theme().selection : stripe);
    const Cell* cell = cellAt(place);
    if (cell == nullptr) {
        return;
    }
    const Cell* reference = cellIn(m_reference, place);
    const bool differs = reference != nullptr && reference->exact != cell->exact && reference->value != cell->value;
    const bool faulty = !std::isfinite(cell->value);
    if (faulty || differs) {
        painter.fillRect(area, translucent(theme().colour(faulty ? Tone::Error : Tone::Warning), 0.14));
    }
    const Tone usual = cell->value == 0 ? Tone::Muted : Tone::Text;
    painter.setPen(theme().colour(faulty ? Tone::Error : usual));
    painter.drawText(area.adjusted(0, 0, -padding, 0), Qt::AlignRight | Qt::AlignVCenter,
                     toQt(textOf(*cell, m_notation)));
}

void ValueGrid::beginTyping(const QString& text)
{
    const Cell* cell = cellAt(m_current);
    if (!m_editable || cell == nullptr) {
        return;
    }
    moveTo(m_current, true);
    auto* editor = new InlineEditor(viewport(), rectOf(m_current), toQt(cell->exact));
    editor->setAlignment(Qt::AlignRight);
    if (!text.isEmpty()) {
        editor->setText(text);
    }
    connect(editor, &InlineEditor::entered, this, &ValueGrid::numberTyped);
    connect(editor, &InlineEditor::tabbed, this, [this](bool forward) {
        moveTo({m_current.row, forward ? m_current.column + 1 : reducedBy(m_current.column, 1)}, false);
    });
    connect(this, &ValueGrid::viewMoved, editor,
            [this, editor] { holds(regionInSight(), m_current) ? editor->cover(rectOf(m_current)) : editor->leave(); });
}

} // namespace wscope::ui
