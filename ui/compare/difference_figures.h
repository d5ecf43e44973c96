#pragma once

#include "core/kernels/difference.h"
#include "ui/widgets/figure_strip.h"

namespace wscope::ui {

/// `first`, and then the figures of a difference, if anything was compared.
std::vector<ShownFigure> figuresOf(ShownFigure first, const Difference* difference);

} // namespace wscope::ui
