#pragma once

#include "core/checkpoint/finding.h"

#include <QColor>
#include <QFont>
#include <array>

namespace wscope::ui {

enum class ThemeChoice { System, Light, Dark };

/// What a colour means. Widgets ask for a tone as they paint, and so follow a change of theme.
enum class Tone { Text, Muted, Accent, Good, Warning, Error };

struct Theme {
    bool dark;
    QColor window;
    QColor base;
    QColor raised;
    QColor line;
    QColor selection;
    std::array<QColor, 6> tones;
    std::array<QColor, 6> series; // told apart with any kind of colour blindness

    QColor colour(Tone tone) const { return tones[static_cast<std::size_t>(tone)]; }
    QColor seriesColour(std::size_t position) const { return series[position % series.size()]; }
};

const Theme& theme();
/// While it lives, this thread paints in the light theme, as for paper.
class PaperTheme {
public:
    PaperTheme();
    ~PaperTheme();
    PaperTheme(const PaperTheme&) = delete;
    PaperTheme& operator=(const PaperTheme&) = delete;
};

/// Restyles the whole application. Every widget then gets a StyleChange event.
void applyTheme(ThemeChoice choice);
/// Applies it, and remembers it for the next start.
void chooseTheme(ThemeChoice choice);
ThemeChoice chosenTheme();

Tone toneOf(Severity severity);
QColor translucent(QColor colour, double opacity);
QFont scaledFont(QFont font, double factor, QFont::Weight weight = QFont::Normal);
QFont fixedFont();

} // namespace wscope::ui
