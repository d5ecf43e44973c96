#include "ui/plots/heat_map_image.h"

#include <cmath>

namespace wscope::ui {

ColourMap coloursFor(std::span<const HeatMap> maps, bool isSigned, bool logarithmic)
{
    double smallest = INFINITY;
    double largest = 0;
    for (const HeatMap& map : maps) {
        for (const double pixel : map.pixels) {
            if (std::isfinite(pixel) && pixel != 0) {
                smallest = std::min(smallest, std::abs(pixel));
                largest = std::max(largest, std::abs(pixel));
            }
        }
    }
    if (largest == 0) {
        return {.low = isSigned ? -1.0 : 0.0, .high = 1, .diverging = isSigned};
    }
    if (isSigned) {
        return {.low = -largest, .high = largest, .diverging = true};
    }
    constexpr double widestRatio = 1e8;
    const bool spread = logarithmic && smallest < largest;
    return {.low = spread ? std::max(smallest, largest / widestRatio) : 0, .high = largest, .logarithmic = spread};
}

HeatMapImage colourIn(HeatMap map, const ColourMap& colours)
{
    constexpr std::size_t mostRings = 40;
    HeatMapImage result{.map = std::move(map), .colours = colours, .magnitudes = !colours.diverging};
    result.image =
        QImage(static_cast<int>(result.map.columns), static_cast<int>(result.map.rows), QImage::Format_RGB32);
    for (int row = 0; row < result.image.height(); ++row) {
        auto* line = reinterpret_cast<QRgb*>(result.image.scanLine(row));
        for (int column = 0; column < result.image.width(); ++column) {
            const double pixel = result.at(row, column);
            line[column] = colours.colourOf(result.magnitudes ? std::abs(pixel) : pixel);
            result.hasNaN = result.hasNaN || std::isnan(pixel);
            result.hasInfinity = result.hasInfinity || std::isinf(pixel);
            if (!std::isfinite(pixel) && result.rareFaults.size() <= mostRings) {
                result.rareFaults.emplace_back(column, row);
            }
        }
    }
    if (result.rareFaults.size() > mostRings) {
        result.rareFaults.clear();
    }
    return result;
}

} // namespace wscope::ui
