#include "core/analysis/timeline/intervals.h"
#include "core/base/numbers.h"

#include <fmt/format.h>

#include <cmath>

namespace wscope {
namespace {

/// The second moment is a square, so these are gradients that grow tenfold, or shrink thirtyfold.
constexpr double explosion = 100;
constexpr double collapse = 1e-3;

/// The sum of a second moment's values, if it is one and they are all finite.
std::optional<double> sumOf(const TimelinePoint& point)
{
    const bool isSound =
        point.isSecondMoment && point.stats && point.stats->count > 0 && point.stats->finite() == point.stats->count;
    return isSound ? std::optional(std::abs(point.stats->mean) * static_cast<double>(point.stats->count))
                   : std::nullopt;
}

struct Moment {
    std::size_t key;
    double before;
    double after;
};

std::vector<Moment> secondMomentsIn(const Interval& interval)
{
    std::vector<Moment> moments;
    for (std::size_t key = 0; key < interval.after->points.size(); ++key) {
        const auto before = sumOf(interval.before->points[key]);
        const auto after = sumOf(interval.after->points[key]);
        if (before && after && *before > 0) {
            moments.push_back({key, *before, *after});
        }
    }
    return moments;
}

Sign signOf(const Timeline& timeline, RunEvent::Kind kind, std::vector<std::pair<double, std::size_t>> scored,
            std::size_t moments)
{
    const double factor = std::ranges::max(scored).first;
    const std::vector<std::size_t> keys = worstFirst(std::move(scored));
    const std::string place = 2 * keys.size() > moments ? "most of the model" : placeOf(timeline, keys);
    const std::string amount = std::isinf(factor) ? "to zero" : "by a factor of up to " + formatNumber(factor, 2);
    return {kind, keys,
            fmt::format("the optimizer's second moment {} {} in {}",
                        kind == RunEvent::Kind::MomentExplosion ? "exploded" : "collapsed", amount, place)};
}

} // namespace

std::optional<Sign> resetIn(const Timeline& /*timeline*/, std::span<const Interval> intervals)
{
    const Interval& now = intervals.back();
    const double before = now.before->optimizerStep.value_or(0);
    const double after = now.after->optimizerStep.value_or(before);
    // Names may count epochs or tokens, so they say how far the counter should go only if they matched it before.
    const bool followedTheNames = now.isInSteps && std::abs(before - now.from) <= 0.05 * now.from;
    const bool beganAgain = followedTheNames && after > before && after <= now.length();
    const bool wentBack = after < before && now.isInSteps;
    const bool stood = followedTheNames && now.after->optimizerStep == before && before <= now.length();
    if (before <= 0 || !(beganAgain || wentBack || stood)) {
        return std::nullopt;
    }
    std::string clause = fmt::format("the optimizer was reset: its step count went from {} to {}", before, after);
    if (followedTheNames && after <= now.length()) {
        clause += fmt::format(", so it began again after step {}", now.to - after);
    }
    std::vector<std::size_t> keys;
    std::ranges::transform(secondMomentsIn(now), std::back_inserter(keys), &Moment::key);
    return Sign{RunEvent::Kind::OptimizerReset, keys, clause};
}

std::optional<Sign> momentFaultIn(const Timeline& timeline, std::span<const Interval> intervals)
{
    const Interval& now = intervals.back();
    const std::vector<Moment> moments = secondMomentsIn(now);
    double total = 0;
    for (const Moment& moment : moments) {
        total += moment.before;
    }
    // The average starts at zero and fills up in line with the step. The first gradients are also far the largest.
    const double filling = now.to / std::max(now.from, 1.0);
    std::vector<std::pair<double, std::size_t>> exploded;
    std::vector<std::pair<double, std::size_t>> collapsed;
    for (const Moment& moment : moments) {
        // A gradient that was tiny may grow a great deal as its layer starts to learn, so it must also come to matter.
        const double usual = total / static_cast<double>(moments.size());
        if (moment.after >= explosion * filling * moment.before && moment.after >= 10 * filling * usual) {
            exploded.emplace_back(moment.after / moment.before, moment.key);
        } else if (moment.after * filling <= collapse * moment.before &&
                   now.after->points[moment.key].stats->count >= 16) {
            collapsed.emplace_back(moment.after > 0 ? moment.before / moment.after : HUGE_VAL, moment.key);
        }
    }
    if (!exploded.empty()) {
        return signOf(timeline, RunEvent::Kind::MomentExplosion, exploded, moments.size());
    }
    if (!collapsed.empty()) {
        return signOf(timeline, RunEvent::Kind::MomentCollapse, collapsed, moments.size());
    }
    return std::nullopt;
}

} // namespace wscope
