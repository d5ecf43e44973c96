#pragma once

#include "core/analysis/report/page.h"
#include "core/analysis/statistics/histogram.h"

namespace wscope::report {

Html sketchPlot(const Sketch& sketch);
/// One or two histograms over the same edges, with counts on a log scale so that a lone outlier shows.
Html histogramPlot(std::span<const Histogram> histograms, std::string_view axisTitle);
struct Curve {
    std::string name;
    std::vector<std::pair<double, double>> points;
};

/// One plot under another, on one horizontal axis. Curves with no finite point are left out.
Html curvesPlot(std::vector<Curve> curves, std::string_view axisTitle);

/// The largest stack of layers among `keys`, coloured by `figures`, in which NaN means none. Empty without a stack.
Html layerMapPlot(std::span<const std::string_view> keys, std::span<const double> figures, std::string_view figureName);

} // namespace wscope::report
