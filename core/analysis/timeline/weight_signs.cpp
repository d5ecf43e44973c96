#include "core/analysis/timeline/intervals.h"
#include "core/analysis/timeline/log_signs.h"
#include "core/base/numbers.h"
#include "core/conventions/roles.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

namespace wscope {
namespace {

/// A tensor that moves this many times as far as its pace allows has jumped. For all weights together it takes less.
constexpr double tensorJump = 4;
constexpr double modelJump = 2.5;
/// A tensor that moves this many times as far as its role does in the other layers has jumped too.
constexpr double peerJump = 10;
/// A tensor whose pace falls to this share of what the others keep of theirs has stopped.
constexpr double stopped = 0.03;
/// The pace comes from this many intervals at most, which keeps the work linear in the steps.
constexpr std::size_t remembered = 16;

/// The change of a weight that can be judged: a handful of numbers moves too erratically, and a NaN is an error anyway.
const Difference* changeOf(const Interval& interval, std::size_t key)
{
    constexpr std::uint64_t fewestElements = 16;
    const TimelinePoint& point = interval.after->points[key];
    return point.isWeight && point.change && point.change->count >= fewestElements && point.change->notFinite == 0
               ? &*point.change
               : nullptr;
}

double distanceOf(const Difference* change)
{
    return change != nullptr ? change->distance() : 0;
}

double growthOf(const Difference& change)
{
    return change.leftSquares > 0 ? (change.rightSquares / change.leftSquares).root().value() : 1;
}

/// How much further than in `earlier` healthy training may move a weight in `now`.
double allowance(const Interval& earlier, const Interval& now)
{
    // Steps that all point one way add up in line with their number, and random ones with its root.
    const double longer = now.length() / earlier.length();
    // In a linear warm-up the learning rate is in line with the step.
    const double later = (now.from + now.to) / (earlier.from + earlier.to);
    return std::max(longer, std::sqrt(longer)) * later;
}

/// How far something may move in the last interval, going by `distance` in those before. It is 0 if nothing says.
double paceOf(std::span<const Interval> intervals, const std::function<double(const Interval&)>& distance)
{
    std::vector<double> paces;
    const std::size_t count = std::min(remembered, intervals.size() - 1);
    for (const Interval& earlier : intervals.last(count + 1).first(count)) {
        paces.push_back(distance(earlier) * allowance(earlier, intervals.back()));
    }
    if (paces.empty()) {
        return 0;
    }
    // The last interval follows a decay best. A schedule that restarts goes back to the unscaled pace of earlier ones.
    std::vector<double> unscaled = paces;
    for (std::size_t i = 0; i < count; ++i) {
        const Interval& earlier = intervals[intervals.size() - 1 - count + i];
        unscaled[i] *= (earlier.from + earlier.to) / (intervals.back().from + intervals.back().to);
    }
    return std::max(paces.back(), medianOf(std::move(unscaled)));
}

/// A norm grows at most with the square of the step, as it does from zero during a warm-up.
bool outgrowsTraining(const Difference& change, const Interval& interval)
{
    return interval.from > 0 && growthOf(change) >= std::max(2.0, 1.25 * std::pow(interval.to / interval.from, 2));
}

/// By key, its relative change over the median of its role in at least three layers, or 0.
std::vector<double> ratiosToPeers(const Timeline& timeline, const Interval& interval)
{
    std::map<std::string, std::vector<std::size_t>> roles;
    for (std::size_t key = 0; key < timeline.keys.size(); ++key) {
        if (const Difference* change = changeOf(interval, key);
            change != nullptr && change->changed > 0 && change->leftSquares > 0) {
            roles[roleOf(timeline.keys[key])].push_back(key);
        }
    }
    std::vector<double> ratios(timeline.keys.size());
    for (const std::vector<std::size_t>& keys : roles | std::views::values) {
        std::vector<double> changes(keys.size());
        std::ranges::transform(keys, changes.begin(),
                               [&](std::size_t key) { return changeOf(interval, key)->relativeL2(); });
        const double median = medianOf(changes);
        for (std::size_t i = 0; i < keys.size() && keys.size() >= 3; ++i) {
            ratios[keys[i]] = changes[i] / median;
        }
    }
    return ratios;
}

Difference totalOf(const Interval& interval, const auto& keys)
{
    Difference total;
    for (const std::size_t key : keys) {
        if (const Difference* change = changeOf(interval, key)) {
            total += *change;
        }
    }
    return total;
}

std::string jumpOf(const Difference& change, double distanceBefore)
{
    if (growthOf(change) >= 1.5) {
        return fmt::format("grew {} times as large", formatNumber(growthOf(change), 2));
    }
    const std::string amount = "moved by " + formatShare(change.relativeL2());
    return distanceBefore > 0 && distanceOf(&change) > 2 * distanceBefore
               ? fmt::format("{}, {} times as far as in the interval before", amount,
                             formatNumber(distanceOf(&change) / distanceBefore, 3))
               : amount;
}

/// The weights that jumped, each with how far it went past its bound.
std::vector<std::pair<double, std::size_t>> jumpers(const Timeline& timeline, std::span<const Interval> intervals,
                                                    bool allJumped)
{
    const Interval& now = intervals.back();
    const double usual = totalOf(now, std::views::iota(std::size_t{0}, timeline.keys.size())).relativeL2();
    const std::vector<double> toPeers = ratiosToPeers(timeline, now);
    std::vector<std::pair<double, std::size_t>> found;
    for (std::size_t key = 0; key < timeline.keys.size(); ++key) {
        const Difference* change = changeOf(now, key);
        if (change == nullptr) {
            continue;
        }
        const double pace =
            paceOf(intervals, [&](const Interval& interval) { return distanceOf(changeOf(interval, key)); });
        const double toPace = pace > 0 ? distanceOf(change) / pace : 0;
        // One that wakes up, as a rare expert does, or leaves a rounding step, moves little next to the rest.
        const bool movedMuch = change->relativeL2() >= std::min(usual / 2, 0.5);
        const bool leftItsPeers = toPeers[key] >= peerJump && change->relativeL2() >= 1;
        // After a long or wild interval the pace allows much, and in the first there is none.
        const bool standsOut = pace > 0 ? leftItsPeers && outgrowsTraining(*change, now)
                                        : leftItsPeers || (intervals.size() == 1 && outgrowsTraining(*change, now));
        if ((toPace >= (allJumped ? modelJump : tensorJump) && movedMuch) || standsOut) {
            found.emplace_back(pace > 0 ? toPace : std::max(toPeers[key], growthOf(*change)), key);
        }
    }
    return found;
}

} // namespace

std::optional<Sign> jumpIn(const Timeline& timeline, std::span<const Interval> intervals)
{
    const Interval& now = intervals.back();
    const auto allKeys = std::views::iota(std::size_t{0}, timeline.keys.size());
    const auto distanceOver = [](const Interval& interval, const auto& keys) {
        const Difference total = totalOf(interval, keys);
        return distanceOf(&total);
    };
    const double pace = paceOf(intervals, [&](const Interval& interval) { return distanceOver(interval, allKeys); });
    const bool allJumped = pace > 0 && distanceOver(now, allKeys) >= modelJump * pace;
    const std::vector<std::size_t> keys = worstFirst(jumpers(timeline, intervals, allJumped));
    if (keys.empty()) {
        return std::nullopt;
    }
    const auto describe = [&](const auto& group) {
        return jumpOf(totalOf(now, group),
                      intervals.size() > 1 ? distanceOver(intervals[intervals.size() - 2], group) : 0);
    };
    if (keys.size() > 3 && 2 * totalOf(now, keys).count > totalOf(now, allKeys).count) {
        return Sign{RunEvent::Kind::Jump, keys,
                    fmt::format("the weights {}, throughout the model and most in {}", describe(allKeys),
                                timeline.names[keys.front()])};
    }
    // The rest of the model often lurches too, so the sentence keeps to those that stand out.
    const double largest = changeOf(now, keys.front())->relativeL2();
    std::vector<std::size_t> foremost;
    std::ranges::copy_if(keys, std::back_inserter(foremost),
                         [&](std::size_t key) { return changeOf(now, key)->relativeL2() >= largest / 4; });
    return Sign{RunEvent::Kind::Jump, keys, placeOf(timeline, foremost) + " " + describe(foremost)};
}

std::optional<Sign> standstillIn(const Timeline& timeline, std::span<const Interval> intervals)
{
    if (intervals.size() < 2) {
        return std::nullopt;
    }
    const Interval& now = intervals.back();
    const Interval& earlier = intervals[intervals.size() - 2];
    std::vector<std::pair<double, std::size_t>> kept; // the share of its pace that each weight kept
    for (std::size_t key = 0; key < timeline.keys.size(); ++key) {
        const Difference* before = changeOf(earlier, key);
        // Where few values changed, the steps were already near the rounding of the dtype, and may vanish in it.
        if (before != nullptr && changeOf(now, key) != nullptr && 2 * before->changed > before->count) {
            kept.emplace_back(distanceOf(changeOf(now, key)) / distanceOf(before), key);
        }
    }
    if (kept.empty()) {
        return std::nullopt;
    }
    std::ranges::sort(kept);
    if (kept.back().first == 0) {
        const bool hadTime = now.isInSteps && 2 * now.length() >= earlier.length();
        return hadTime ? std::optional(Sign{RunEvent::Kind::Standstill, worstFirst(kept), "no weight moved at all"})
                       : std::nullopt;
    }
    const auto moving = std::ranges::upper_bound(kept, 0.0, {}, &std::pair<double, std::size_t>::first);
    const double others = moving[(kept.end() - moving) / 2].first;
    std::erase_if(kept, [&](const auto& one) {
        // A small tensor that only slows down has settled, and when all slow down much, some round to nothing.
        const bool isLarge = changeOf(now, one.second)->count >= 256;
        return one.first > (isLarge ? stopped * std::min(others, 1.0) : 0) || (others < 0.1 && !isLarge);
    });
    if (kept.empty()) {
        return std::nullopt;
    }
    const std::string_view verb = kept.back().first == 0 ? "had stopped" : "had all but stopped";
    const auto keys = kept | std::views::values;
    const std::vector<std::size_t> still(keys.begin(), keys.end());
    return Sign{RunEvent::Kind::Standstill, still,
                fmt::format("{} {} moving, while the rest went on", placeOf(timeline, still), verb)};
}

} // namespace wscope
