#pragma once

#include "core/analysis/statistics/stats.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

namespace wscope::service {

/// A number that a plot can show for a tensor, a pair or a step.
template <typename Subject>
struct Metric {
    std::string_view name;
    std::optional<double> (*of)(const Subject&);
};

template <typename Metrics>
std::vector<std::string_view> namesOf(const Metrics& metrics)
{
    std::vector<std::string_view> names;
    std::ranges::transform(metrics, std::back_inserter(names), [](const auto& metric) { return metric.name; });
    return names;
}

/// NaN or Inf if the values hold one. A map shows this in place of any metric, so that a fault cannot hide.
inline std::optional<double> faultIn(const Stats& stats)
{
    if (stats.nan > 0) {
        return std::nan("");
    }
    return stats.inf > 0 ? std::optional(HUGE_VAL) : std::nullopt;
}

} // namespace wscope::service
