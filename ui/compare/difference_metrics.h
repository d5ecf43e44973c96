#pragma once

#include "core/kernels/difference.h"
#include "ui/widgets/metric_strip.h"

namespace wscope::ui {

/// `first`, and then the metrics of a difference, if anything was compared.
std::vector<ShownMetric> metricsOf(ShownMetric first, const Difference* difference);

} // namespace wscope::ui
