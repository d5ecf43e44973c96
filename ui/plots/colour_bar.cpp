#include "ui/plots/colour_bar.h"

#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <QPainter>
#include <cmath>

namespace wscope::ui {
namespace {

constexpr int thickness = 9;
constexpr int textOffset = thickness + 4;

void paintScale(QPainter& painter, const QRect& bar, const QPoint& low, const QPoint& high, const ColourMap& colours)
{
    constexpr int stops = 24;
    QLinearGradient gradient(low, high);
    for (int stop = 0; stop <= stops; ++stop) {
        const double position = static_cast<double>(stop) / stops;
        gradient.setColorAt(position, QColor(colours.colourAt(position)));
    }
    painter.fillRect(bar, gradient);
}

void paintSwatch(QPainter& painter, const QPoint& corner, const QColor& colour)
{
    painter.fillRect(QRect(corner, QSize(thickness, thickness)), theme().line);
    painter.fillRect(QRect(corner + QPoint(1, 1), QSize(thickness - 2, thickness - 2)), colour);
}

} // namespace

QList<Swatch> faultSwatches(bool hasNaN, bool hasInfinity)
{
    QList<Swatch> swatches;
    if (hasInfinity) {
        swatches << Swatch{infinityColour, "Inf"};
    }
    if (hasNaN) {
        swatches << Swatch{nanColour, "NaN"};
    }
    return swatches;
}

int colourBarWidth(const QFontMetrics& metrics)
{
    return textOffset + metrics.horizontalAdvance("−0.00088");
}

int colourBarHeight(const QFontMetrics& metrics)
{
    return metrics.height() + thickness;
}

QRect paintSwatches(QPainter& painter, QRect area, const QList<Swatch>& swatches)
{
    const int line = painter.fontMetrics().height();
    painter.setPen(theme().colour(Tone::Muted));
    for (const Swatch& swatch : swatches) {
        paintSwatch(painter, {area.left(), area.bottom() - (line + thickness) / 2 + 1}, swatch.colour);
        painter.drawText(area.adjusted(textOffset, 0, 0, 0), Qt::AlignBottom, swatch.name);
        area.setBottom(area.bottom() - line - 4);
    }
    return area;
}

void paintColourBar(QPainter& painter, QRect area, const ColourMap& colours, const QList<Swatch>& swatches)
{
    area = paintSwatches(painter, area, swatches);
    painter.drawText(area, Qt::AlignBottom | Qt::TextDontClip, colours.logarithmic ? "log scale" : "linear");
    area.setBottom(area.bottom() - painter.fontMetrics().height() - 4);
    paintScale(painter, {area.left(), area.top(), thickness, area.height()}, area.bottomLeft(), area.topLeft(),
               colours);
    const QRect labels = area.adjusted(textOffset, 0, 0, 0);
    const double middle = colours.logarithmic ? std::sqrt(colours.low) * std::sqrt(colours.high)
                                              : std::midpoint(colours.low, colours.high);
    painter.drawText(labels, Qt::AlignTop | Qt::TextDontClip, numberText(colours.high, 2));
    painter.drawText(labels, Qt::AlignBottom | Qt::TextDontClip, numberText(colours.low, 2));
    if (area.height() > 4 * painter.fontMetrics().height()) {
        painter.drawText(labels, Qt::AlignVCenter | Qt::TextDontClip, numberText(middle, 2));
    }
}

void paintLevelColourBar(QPainter& painter, QRect area, const ColourMap& colours, const QList<Swatch>& swatches)
{
    const int top = area.bottom() - thickness + 1;
    painter.setPen(theme().colour(Tone::Muted));
    for (const Swatch& swatch : swatches) {
        paintSwatch(painter, {area.right() - thickness + 1, top}, swatch.colour);
        painter.drawText(area, Qt::AlignRight | Qt::AlignTop, swatch.name);
        area.setRight(area.right() - painter.fontMetrics().horizontalAdvance(swatch.name) - 10);
    }
    paintScale(painter, {area.left(), top, area.width(), thickness}, area.topLeft(), area.topRight(), colours);
    painter.drawText(area, Qt::AlignLeft | Qt::AlignTop, numberText(colours.low, 2));
    painter.drawText(area, Qt::AlignRight | Qt::AlignTop, numberText(colours.high, 2));
}

} // namespace wscope::ui
