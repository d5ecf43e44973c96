#include "core/analysis/timeline/log_signs.h"

#include "core/base/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace wscope {
namespace {

double levelOf(std::span<const LogPoint> points)
{
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(), &LogPoint::value);
    return medianOf(std::move(values));
}

/// The usual distance between neighbouring points.
double noiseOf(std::span<const LogPoint> points)
{
    std::vector<double> gaps(points.size() - 1);
    for (std::size_t i = 0; i < gaps.size(); ++i) {
        gaps[i] = std::abs(points[i + 1].value - points[i].value);
    }
    return medianOf(std::move(gaps));
}

/// Judges finite losses by the medians of short windows, so that one hard batch counts for nothing.
std::optional<LossFailure> lastingRiseIn(std::span<const LogPoint> loss)
{
    constexpr std::size_t fewestPoints = 4;
    if (loss.size() < fewestPoints) {
        return std::nullopt;
    }
    const std::size_t window = std::clamp<std::size_t>(loss.size() / 10, 1, 25);
    std::size_t bestStart = 0;
    double best = HUGE_VAL;
    for (std::size_t start = 0; start + window <= loss.size(); start += window) {
        if (const double level = levelOf(loss.subspan(start, window)); level < best) {
            best = level;
            bestStart = start;
        }
    }
    const double last = levelOf(loss.last(std::max<std::size_t>(window, 2)).first(window));
    const double rise =
        std::max(last, window == 1 && loss.back().value > 3 * loss.front().value ? loss.back().value : 0) - best;
    const double noise = noiseOf(loss.first(std::max(bestStart + window, fewestPoints - 1)));
    // A loss that starts at zero, as in reinforcement learning, is no measure of health.
    if (best <= 0 || rise <= std::max({0.25 * best, 0.2 * (loss.front().value - best), 4 * noise}) ||
        loss.back().value < best + rise / 2) {
        return std::nullopt;
    }
    std::size_t onset = loss.size() - 1;
    while (onset > bestStart + 1 && loss[onset - 1].value > best + rise / 2) {
        --onset;
    }
    return LossFailure{loss[onset].step,
                       fmt::format("The loss rose from {} at step {} and never recovered: it ends at {}.",
                                   formatNumber(best, 3), loss[onset].step, formatNumber(loss.back().value, 3))};
}

} // namespace

double medianOf(std::vector<double> values)
{
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

std::optional<LossFailure> lossFailureIn(const RunLogs& logs)
{
    const std::span<const LogPoint> logged = logs.curve("loss");
    // The Trainer logs a loss that is NaN as 0.
    const auto isVoid = [](const LogPoint& point) { return !std::isfinite(point.value) || point.value == 0; };
    std::size_t end = logged.size();
    while (end > 0 && isVoid(logged[end - 1])) {
        --end;
    }
    std::vector<LogPoint> sound;
    std::ranges::copy_if(logged.first(end), std::back_inserter(sound),
                         [](const LogPoint& point) { return std::isfinite(point.value); });
    if (auto rise = lastingRiseIn(sound)) {
        return rise;
    }
    if (end == logged.size()) {
        return std::nullopt;
    }
    // A loss that was already tiny may well be rounded to 0.
    const bool fellSuddenly = !sound.empty() && sound.back().value > 0.05;
    if (logged.back().value == 0 && !fellSuddenly) {
        return std::nullopt;
    }
    return LossFailure{logged[end].step, fmt::format("The loss is {} from step {} on.",
                                                     formatNumber(logged.back().value), logged[end].step)};
}

std::string peaksBetween(const RunLogs& logs, std::int64_t from, std::int64_t to)
{
    struct Watched {
        std::string_view curve;
        std::string_view name;
        double factor; // over the level before, that makes a peak
    };
    constexpr auto watched = std::to_array<Watched>(
        {{"learning_rate", "learning rate", 2.5}, {"grad_norm", "gradient norm", 5}, {"loss", "loss", 1.5}});
    constexpr std::ptrdiff_t pointsBefore = 5;
    std::string text;
    for (const Watched& one : watched) {
        std::span<const LogPoint> curve = logs.curve(one.curve);
        const auto first = std::ranges::upper_bound(curve, from, {}, &LogPoint::step);
        const auto last = std::ranges::upper_bound(curve, to, {}, &LogPoint::step);
        std::vector<LogPoint> before(first - std::min(pointsBefore, first - curve.begin()), first);
        std::erase_if(before, [](const LogPoint& point) { return !std::isfinite(point.value); });
        const auto peak = std::ranges::max_element(
            first, last, {}, [](const LogPoint& point) { return std::isnan(point.value) ? 0 : point.value; });
        if (peak != last && !before.empty() && levelOf(before) > 0 && peak->value > one.factor * levelOf(before)) {
            text += fmt::format(" The {} peaked at step {}, at {} after {}.", one.name, peak->step,
                                formatNumber(peak->value, 2), formatNumber(levelOf(before), 2));
        }
    }
    return text;
}

} // namespace wscope
