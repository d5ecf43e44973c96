#pragma once

#include "ui/plots/colour_map.h"

#include <QList>

class QPainter;

namespace wscope::ui {

/// A colour that is not on the scale, with its meaning.
struct Swatch {
    QRgb colour;
    QString name;
};

/// Those of NaN and Inf, where they occur.
QList<Swatch> faultSwatches(bool hasNaN, bool hasInfinity);

/// The room that an upright colour bar needs beside a figure, with its numbers.
int colourBarWidth(const QFontMetrics& metrics);
/// The room that a level one needs above a figure.
int colourBarHeight(const QFontMetrics& metrics);

/// From the bottom of `area` upwards. Returns what is left of it.
QRect paintSwatches(QPainter& painter, QRect area, const QList<Swatch>& swatches);
/// Upright, with the swatches below it.
void paintColourBar(QPainter& painter, QRect area, const ColourMap& colours, const QList<Swatch>& swatches);
/// Level, with the swatches to its right.
void paintLevelColourBar(QPainter& painter, QRect area, const ColourMap& colours, const QList<Swatch>& swatches);

} // namespace wscope::ui
