#pragma once

#include "core/analysis/statistics/stats.h"

#include <algorithm>
#include <cmath>

namespace wscope {

/// Of Sketch::bins counts in even bins from `low` to `high`.
template <typename Counts>
Sketch sketchOf(double low, double high, const Counts& counts)
{
    Sketch sketch{.low = low, .high = high};
    const double tallest = std::max(1.0, static_cast<double>(std::ranges::max(counts)));
    std::ranges::transform(counts, sketch.levels.begin(), [&](auto count) {
        return static_cast<std::uint8_t>(std::ceil(255 * std::sqrt(static_cast<double>(count) / tallest)));
    });
    return sketch;
}

} // namespace wscope
