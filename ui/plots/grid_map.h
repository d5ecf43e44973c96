#pragma once

#include "core/analysis/maps/layer_map.h"
#include "ui/plots/colour_bar.h"
#include "ui/plots/figure_widget.h"

namespace wscope::ui {

/// A labelled table of numbers, to be shown as colours.
struct Grid {
    using Cell = LayerGrid::Cell;

    QString quantity;
    QString rowTitle;
    QStringList rows;
    QStringList columns;
    std::vector<Cell> cells; // row by row
    ColourMap colours;

    const Cell& at(int row, int column) const { return cells[row * columns.size() + column]; }
    /// Covers the finite values, by ratio if they are positive, however near together they are.
    void fitColours();
};

/// Shows a Grid. A cell that is zero or not finite is marked by shape too. A click or Enter picks a cell.
class GridMap : public FigureWidget {
    Q_OBJECT

public:
    explicit GridMap(QWidget* parent = nullptr);

    /// `emptyText` is shown if the grid has no cells.
    void setGrid(Grid grid, const QString& emptyText = {});
    const Grid& grid() const { return m_grid; }
    QRectF rectOf(int row, int column) const;

    std::string csv() const override;
    QString scaleNote() const override;
    QString readOutAt(const QPoint& point) const override;
    QSize minimumSizeHint() const override;

signals:
    void cellPicked(int row, int column);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QMargins margins() const;
    void arrange();
    std::optional<QPoint> cellAt(const QPoint& point) const;
    void paintLabels(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;
    void paintCell(QPainter& painter, const QRectF& area, const Grid::Cell& cell) const;
    void pick();

    Grid m_grid;
    QString m_emptyText;
    QRectF m_area;
    QPoint m_current; // column and row
    int m_rowLabelWidth = 0;
    int m_columnLabelWidth = 0;
    QList<Swatch> m_faults;
    bool m_hasZero = false;
};

} // namespace wscope::ui
