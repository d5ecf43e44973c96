#pragma once

#include "ui/base/theme.h"

#include <QIcon>

namespace wscope::ui {

/// A drawing from resources/icons, tinted for the theme of the moment and sharp at any scale.
QIcon icon(const QString& name, Tone tone = Tone::Text);
/// Error, Warning, Good and the rest differ in shape as well as in colour.
QIcon iconOf(Tone tone);

} // namespace wscope::ui
