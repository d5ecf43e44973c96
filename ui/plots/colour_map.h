#pragma once

#include <QColor>

namespace wscope::ui {

/// Turns numbers into perceptually even colours. NaN and infinities get colours that no number has.
struct ColourMap {
    double low = 0;
    double high = 1;
    /// Blue below zero and red above. Otherwise viridis.
    bool diverging = false;
    /// Needs `low` above zero.
    bool logarithmic = false;

    QRgb colourOf(double value) const;
    /// From 0 at `low` to 1 at `high`.
    QRgb colourAt(double position) const;
    /// "The colour scale is logarithmic, from 0.01 to 0.3."
    QString note() const;
};

constexpr QRgb nanColour = 0xffff00c8;
constexpr QRgb infinityColour = 0xff00e5ff;

/// Black or white, whichever reads better on it.
QColor inkOn(QRgb background);

} // namespace wscope::ui
