#include "ui/plots/colour_map.h"

#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <cmath>
#include <span>

namespace wscope::ui {
namespace {

constexpr std::array<QRgb, 9> viridis = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                         0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
// Zero takes the colour of the page, so that only what departs from it stands out.
constexpr std::array<QRgb, 7> divergingLight = {0x123f7a, 0x3b83c0, 0xa6cbe3, 0xf7f7f7, 0xf5b596, 0xd0553f, 0x7a0c22};
constexpr std::array<QRgb, 7> divergingDark = {0xb5dcff, 0x4a97dd, 0x27527f, 0x1b1d22, 0x7d3a28, 0xdd7047, 0xffcfae};

QRgb interpolate(std::span<const QRgb> stops, double position)
{
    const double scaled = std::clamp(position, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(scaled), stops.size() - 2);
    const double share = scaled - static_cast<double>(below);
    const auto mix = [&](int (*channel)(QRgb)) {
        return static_cast<int>(channel(stops[below]) * (1 - share) + channel(stops[below + 1]) * share);
    };
    return qRgb(mix(qRed), mix(qGreen), mix(qBlue));
}

} // namespace

QRgb ColourMap::colourOf(double value) const
{
    if (!std::isfinite(value)) {
        return std::isnan(value) ? nanColour : infinityColour;
    }
    const double position =
        logarithmic ? std::log(std::max(value, low) / low) / std::log(high / low) : (value - low) / (high - low);
    return colourAt(std::isnan(position) ? (diverging ? 0.5 : 0) : position);
}

QRgb ColourMap::colourAt(double position) const
{
    if (diverging) {
        return interpolate(theme().dark ? divergingDark : divergingLight, position);
    }
    return interpolate(viridis, position);
}

QString ColourMap::note() const
{
    return QString("The colour scale is %1, from %2 to %3.")
        .arg(logarithmic ? "logarithmic" : "linear", numberText(low, 3), numberText(high, 3));
}

QColor inkOn(QRgb background)
{
    return qGray(background) > 135 ? Qt::black : Qt::white;
}

} // namespace wscope::ui
