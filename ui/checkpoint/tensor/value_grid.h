#pragma once

#include "core/analysis/maps/plane.h"

#include <QAbstractScrollArea>

namespace wscope::ui {

enum class Notation { Brief, Exact, Bits };

const std::string& textOf(const Cell& cell, Notation notation);

/// A grid over a matrix of any size. Qt's tables count rows in 32 bits and keep a record for each, so this one
/// paints the cells that it is given and says which it wants next.
class ValueGrid : public QAbstractScrollArea {
    Q_OBJECT

public:
    struct Place {
        std::uint64_t row = 0;
        std::uint64_t column = 0;

        bool operator==(const Place&) const = default;
    };

    explicit ValueGrid(QWidget* parent = nullptr);

    /// Another size goes back to the first cell.
    void setSize(std::uint64_t rows, std::uint64_t columns);
    /// Cells whose value differs from the one in `reference`, which covers the same region, are tinted.
    void setCells(Cells cells, Cells reference = {});
    void setNotation(Notation notation);
    void setEditable(bool editable) { m_editable = editable; }

    Region regionInSight() const;
    Region selection() const;
    Place current() const { return m_current; }
    /// Null until it has been read.
    const Cell* cellAt(Place place) const;
    /// Selects one cell, and brings it to the middle if it is out of sight.
    void goTo(Place place);
    /// Takes another grid's scroll position and selection, without signalling.
    void follow(const ValueGrid& other);

signals:
    void viewMoved();
    void selectionChanged();
    void copyRequested();
    /// For every selected cell.
    void numberTyped(const QString& number);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QSize usualCellSize() const;
    QPoint origin() const;
    Place wholeCellsInSight() const;
    QRect rectOf(Place place) const;
    Place placeAt(const QPoint& point) const;
    void moveTo(Place place, bool extend);
    void scrollTo(Place first);
    void paintHeaders(QPainter& painter) const;
    void paintCell(QPainter& painter, Place place) const;
    void beginTyping(const QString& text);

    Place m_size;
    Place m_first; // the cell at the top left
    Place m_current;
    Place m_anchor;
    Cells m_cells;
    Cells m_reference;
    Notation m_notation = Notation::Brief;
    QSize m_cellSize;
    bool m_editable = false;
    bool m_scrolling = false;
};

} // namespace wscope::ui
