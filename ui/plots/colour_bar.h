#pragma once

#include "ui/plots/colour_map.h"

class QPainter;

namespace wscope::ui {

/// The room that a colour bar needs beside a figure, with its numbers.
int colourBarWidth(const QFontMetrics& metrics);
/// Draws the scale upright in `area`, with the colours of NaN and Inf below it if they occur.
void paintColourBar(QPainter& painter, QRect area, const ColourMap& colours, bool hasNaN, bool hasInfinity);

} // namespace wscope::ui
