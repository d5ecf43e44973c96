#include "ui/plots/colour_bar.h"

#include "ui/support/text.h"
#include "ui/support/theme.h"

#include <QPainter>
#include <cmath>

namespace wscope::ui {
namespace {

constexpr int barWidth = 9;
constexpr int textOffset = barWidth + 4;

} // namespace

int colourBarWidth(const QFontMetrics& metrics)
{
    return textOffset + metrics.horizontalAdvance("−0.00088");
}

void paintColourBar(QPainter& painter, QRect area, const ColourMap& colours, bool hasNaN, bool hasInfinity)
{
    const int line = painter.fontMetrics().height();
    painter.setPen(theme().colour(Tone::Muted));
    for (const auto& [shown, colour, name] :
         {std::tuple(hasInfinity, infinityColour, "Inf"), std::tuple(hasNaN, nanColour, "NaN")}) {
        if (shown) {
            painter.fillRect(area.left(), area.bottom() - (line + barWidth) / 2, barWidth, barWidth, QColor(colour));
            painter.drawText(area.adjusted(textOffset, 0, 0, 0), Qt::AlignBottom, name);
            area.setBottom(area.bottom() - line - 4);
        }
    }
    QLinearGradient gradient(area.bottomLeft(), area.topLeft());
    constexpr int stops = 24;
    for (int stop = 0; stop <= stops; ++stop) {
        const double position = static_cast<double>(stop) / stops;
        gradient.setColorAt(position, QColor(colours.colourAt(position)));
    }
    painter.fillRect(QRect(area.left(), area.top(), barWidth, area.height()), gradient);

    const QRect labels = area.adjusted(textOffset, 0, 0, 0);
    const double middle =
        colours.logarithmic ? std::sqrt(colours.low) * std::sqrt(colours.high) : colours.low / 2 + colours.high / 2;
    painter.drawText(labels, Qt::AlignTop | Qt::TextDontClip, numberText(colours.high, 2));
    painter.drawText(labels, Qt::AlignBottom | Qt::TextDontClip, numberText(colours.low, 2));
    if (area.height() > 4 * line) {
        painter.drawText(labels, Qt::AlignVCenter | Qt::TextDontClip, numberText(middle, 2));
    }
}

} // namespace wscope::ui
