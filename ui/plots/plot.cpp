#include "ui/plots/plot.h"

#include "ui/widgets/basics.h"

#include <QMenu>
#include <cfloat>
#include <qcustomplot.h>

namespace wscope::ui {
namespace {

constexpr int usualDigits = 6;

class PaintedLayer final : public QCPLayerable {
public:
    PaintedLayer(QCustomPlot* canvas, std::function<void(QPainter&)> paint)
        : QCPLayerable(canvas, "main"), m_paint(std::move(paint))
    {
    }

protected:
    void applyDefaultAntialiasingHint(QCPPainter*) const override {}
    void draw(QCPPainter* painter) override { m_paint(*painter); }

private:
    std::function<void(QPainter&)> m_paint;
};

bool isPowerOfTen(double value)
{
    return std::abs(std::remainder(std::log10(value), 1.0)) < 1e-9;
}

/// Gives labels the digits that tell them apart, which in a narrow range are more than the axis asks for.
template <typename Ticker>
class DistinctLabels final : public Ticker {
public:
    explicit DistinctLabels(const QCPAxis* axis) : m_axis(axis) {}

protected:
    QVector<QString> createLabelVector(const QVector<double>& ticks, const QLocale& locale, QChar format,
                                       int precision) override
    {
        if (format == 'e' && !std::ranges::all_of(ticks, isPowerOfTen)) {
            return createLabelVector(ticks, locale, 'g', usualDigits);
        }
        QVector<QString> labels = Ticker::createLabelVector(ticks, locale, format, precision);
        while (precision < DBL_DECIMAL_DIG && std::ranges::adjacent_find(labels) != labels.end()) {
            labels = Ticker::createLabelVector(ticks, locale, format, ++precision);
        }
        thinOut(ticks, labels);
        return labels;
    }

private:
    /// Leaves ticks without a label where the labels would run into each other.
    void thinOut(const QVector<double>& ticks, QVector<QString>& labels) const
    {
        constexpr int margins = 70;
        if (ticks.size() < 2 || m_axis->orientation() != Qt::Horizontal || m_axis->scaleType() != QCPAxis::stLinear) {
            return;
        }
        const QFontMetrics metrics(m_axis->tickLabelFont());
        int widest = 0;
        for (const QString& label : labels) {
            widest = std::max(widest, metrics.horizontalAdvance(label + "  "));
        }
        const double step = ticks[1] - ticks[0];
        const double spacing = std::max(1, m_axis->parentPlot()->width() - margins) * step / m_axis->range().size();
        const double every = std::ceil(widest / spacing);
        for (qsizetype i = 0; i < ticks.size() && every > 1; ++i) {
            if (std::fmod(std::round(ticks[i] / step), every) != 0) {
                labels[i].clear();
            }
        }
    }

    const QCPAxis* m_axis;
};

class IntegralTicker final : public QCPAxisTicker {
protected:
    double getTickStep(const QCPRange& range) override
    {
        const double step = QCPAxisTicker::getTickStep(range);
        return step < 10 ? std::max(1.0, std::floor(step)) : step;
    }
};

} // namespace

Plot::Plot(Qt::Orientations zoomable, QWidget* parent)
    : FigureWidget(parent), m_canvas(new QCustomPlot), m_zoomable(zoomable)
{
    column(this)->addWidget(m_canvas);
    m_canvas->setFocusPolicy(Qt::NoFocus);
    m_canvas->setAttribute(Qt::WA_NoMousePropagation, false); // It would swallow the right click.
    m_canvas->setMinimumSize(120, 90);
    m_canvas->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
    m_canvas->setPlottingHint(QCP::phCacheLabels, false); // Cached labels are blurred at 200%.
    m_canvas->axisRect()->setRangeDrag(zoomable);
    m_canvas->axisRect()->setRangeZoom(zoomable);
    m_canvas->axisRect()->setRangeZoomFactor(0.75);
    connect(this, &Plot::menuOpening, this,
            [this](QMenu& menu) { menu.addAction("Reset Zoom", this, &Plot::resetView); });
    connect(m_canvas, &QCustomPlot::afterReplot, this, &Plot::refreshReadOut);
    connect(m_canvas, &QCustomPlot::mouseDoubleClick, this, &Plot::resetView);
    connect(m_canvas, &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) { showReadOut(event->pos()); });
}

void Plot::redraw()
{
    m_canvas->setBackground(theme().base);

    for (QCPAxis* axis : m_canvas->findChildren<QCPAxis*>()) {
        styleAxis(axis);
    }
    draw();
    m_canvas->replot(QCustomPlot::rpQueuedReplot);
}

void Plot::addPainter(std::function<void(QPainter&)> paint)
{
    (new PaintedLayer(m_canvas, std::move(paint)))->setParent(m_canvas);
}

void Plot::onViewMoved(std::function<void()> settled)
{
    auto* timer = new QTimer(this);
    timer->setSingleShot(true);
    timer->setInterval(60);
    connect(timer, &QTimer::timeout, this, std::move(settled));
    for (const QCPAxis* axis : {m_canvas->xAxis, m_canvas->yAxis}) {
        if (m_zoomable.testFlag(axis->orientation())) {
            connect(axis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), timer, qOverload<>(&QTimer::start));
        }
    }
}

void Plot::setIntegral(QCPAxis* axis)
{
    axis->setTicker(QSharedPointer<IntegralTicker>::create());
    axis->setNumberFormat("f");
    axis->setNumberPrecision(0);
}

void Plot::setLogarithmic(QCPAxis* axis, bool logarithmic)
{
    axis->setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    if (logarithmic) {
        axis->setTicker(QSharedPointer<DistinctLabels<QCPAxisTickerLog>>::create(axis));
    } else {
        axis->setTicker(QSharedPointer<DistinctLabels<QCPAxisTicker>>::create(axis));
    }
    axis->ticker()->setTickStepStrategy(QCPAxisTicker::tssReadability);
    axis->setNumberFormat(logarithmic ? "eb" : "g");
    axis->setNumberPrecision(logarithmic ? 0 : usualDigits);
}

void Plot::styleAxis(QCPAxis* axis) const
{
    const QPen line(theme().line);
    axis->setBasePen(line);
    axis->setTickPen(line);
    axis->setTickLength(0, 4);
    axis->setSubTicks(false);
    axis->setTickLabelColor(theme().colour(Tone::Muted));
    axis->setLabelColor(theme().colour(Tone::Muted));
    axis->setTickLabelFont(scaledFont(font(), 0.92));
    axis->setLabelFont(font());
    axis->grid()->setPen(QPen(translucent(theme().line, 0.45)));
    axis->grid()->setZeroLinePen(line);
}

QString Plot::scaleNote() const
{
    const auto scaleOf = [](const QCPAxis* axis) {
        return axis->scaleType() == QCPAxis::stLogarithmic ? "logarithmic" : "linear";
    };
    return QString("The horizontal axis is %1, and the vertical axis is %2.")
        .arg(scaleOf(m_canvas->xAxis), scaleOf(m_canvas->yAxis));
}

void Plot::paintFigure(QCPPainter& painter)
{
    painter.setMode(QCPPainter::pmVectorized);
    m_canvas->toPainter(&painter, width(), height());
}

void Plot::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::StyleChange) {
        redraw();
    }
    FigureWidget::changeEvent(event);
}

void Plot::keyPressEvent(QKeyEvent* event)
{
    constexpr double zoomStep = 0.6;
    constexpr double panStep = 0.15;
    const int key = event->key();
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        const double zoom = key == Qt::Key_Minus ? 1 / zoomStep : zoomStep;
        moveAxis(m_canvas->xAxis, zoom, 0);
        moveAxis(m_canvas->yAxis, zoom, 0);
    } else if (key == Qt::Key_Left || key == Qt::Key_Right) {
        moveAxis(m_canvas->xAxis, 1, key == Qt::Key_Left ? -panStep : panStep);
    } else if (key == Qt::Key_Up || key == Qt::Key_Down) {
        moveAxis(m_canvas->yAxis, 1, key == Qt::Key_Up ? -panStep : panStep);
    } else if (key == Qt::Key_0 || key == Qt::Key_Home) {
        resetView();
    } else {
        FigureWidget::keyPressEvent(event);
    }
}

void Plot::moveAxis(QCPAxis* axis, double zoom, double shift)
{
    if (m_zoomable.testFlag(axis->orientation())) {
        const QRect area = axis->axisRect()->rect();
        const bool across = axis->orientation() == Qt::Horizontal;
        const double extent = across ? area.width() : area.height();
        const double centre = (across ? area.left() : area.top()) + extent * (0.5 + shift);
        axis->setRange(axis->pixelToCoord(centre - extent * zoom / 2), axis->pixelToCoord(centre + extent * zoom / 2));
        m_canvas->replot(QCustomPlot::rpQueuedReplot);
    }
}

} // namespace wscope::ui
