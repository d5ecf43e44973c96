#pragma once

#include "ui/plots/figure_widget.h"

class QCPAxis;
class QCustomPlot;

namespace wscope::ui {

/// A QCustomPlot in the colours of the theme. The wheel or + and − zoom, dragging or the arrows pan, and a
/// double click or 0 resets.
class Plot : public FigureWidget {
    Q_OBJECT

public:
    explicit Plot(Qt::Orientations zoomable, QWidget* parent = nullptr);

    virtual void resetView() = 0;
    QString scaleNote() const override;

protected:
    QCustomPlot& canvas() const { return *m_canvas; }
    /// Puts the data on the canvas. It is called again when the theme changes.
    virtual void draw() = 0;
    /// Styles the canvas, draws, and repaints soon.
    void redraw();
    /// Adds drawing of our own above the grid. It is not clipped.
    void addPainter(std::function<void(QPainter&)> paint);
    /// Calls `settled` shortly after the user stops zooming or panning.
    void onViewMoved(std::function<void()> settled);
    /// Ticks at whole numbers only.
    static void setIntegral(QCPAxis* axis);
    /// Ticks at powers of ten, written as such.
    static void setLogarithmic(QCPAxis* axis, bool logarithmic);

    void paintFigure(QCPPainter& painter) override;
    void changeEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void styleAxis(QCPAxis* axis) const;
    void moveAxis(QCPAxis* axis, double zoom, double shift);

    QCustomPlot* m_canvas;
    Qt::Orientations m_zoomable;
};

} // namespace wscope::ui
