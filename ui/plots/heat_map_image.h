#pragma once

#include "core/analysis/maps/heat_map.h"
#include "ui/plots/colour_map.h"

#include <QImage>

namespace wscope::ui {

/// A heat map with its colours, made in a job so that painting only has to scale it.
struct HeatMapImage {
    HeatMap map;
    ColourMap colours;
    bool magnitudes = false; // the colours ignore the sign
    QImage image;
    bool hasNaN = false;
    bool hasInfinity = false;
    /// Pixels that are NaN or infinite, if they are few enough to ring.
    std::vector<QPoint> rareFaults;

    double at(std::size_t row, std::size_t column) const { return map.pixels[row * map.columns + column]; }
};

/// One scale for all the maps. A signed scale is symmetric about zero, and never logarithmic.
ColourMap coloursFor(std::span<const HeatMap> maps, bool isSigned, bool logarithmic);
HeatMapImage colourIn(HeatMap map, const ColourMap& colours);

} // namespace wscope::ui
