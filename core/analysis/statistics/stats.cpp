#include "core/analysis/statistics/stats.h"

#include <cmath>

namespace wscope {
namespace {

Moments momentsBehind(const Stats& stats)
{
    Moments moments{.finite = stats.finite(),
                    .nan = stats.nan,
                    .inf = stats.inf,
                    .negativeInf = stats.negativeInf,
                    .zero = stats.zero};
    if (moments.finite > 0) {
        moments.min = stats.min;
        moments.max = stats.max;
        moments.mean = stats.mean;
        moments.centredSquares = Wide(stats.std) * stats.std * static_cast<double>(moments.finite);
    }
    return moments;
}

} // namespace

double Stats::largestMagnitude() const
{
    return std::max(std::abs(min), std::abs(max));
}

double Stats::rms() const
{
    return std::hypot(mean, std);
}

double Stats::zeroShare() const
{
    return count == 0 ? undefined : static_cast<double>(zero) / static_cast<double>(count);
}

Stats statsOf(const Moments& moments)
{
    Stats stats{.count = moments.finite + moments.nan + moments.inf,
                .nan = moments.nan,
                .inf = moments.inf,
                .negativeInf = moments.negativeInf,
                .zero = moments.zero};
    if (moments.finite > 0) {
        stats.min = moments.min + 0.0; // Which zero comes first must not show.
        stats.max = moments.max + 0.0;
        stats.mean = moments.mean;
        stats.std = (moments.centredSquares / static_cast<double>(moments.finite)).root().value();
        stats.l2 = moments.norm();
    }
    return stats;
}

Stats combined(const Stats& a, const Stats& b)
{
    return statsOf(momentsBehind(a) += momentsBehind(b));
}

} // namespace wscope
