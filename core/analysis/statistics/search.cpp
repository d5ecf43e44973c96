#include "core/analysis/statistics/search.h"

#include "core/analysis/statistics/distribution.h"
#include "core/base/thread_pool.h"
#include "core/tensor/passes.h"

#include <algorithm>
#include <cmath>

namespace wscope {
namespace {

template <typename Predicate>
std::optional<std::uint64_t> firstIn(const TensorSource& source, ElementRange range, Predicate holds, const Job& job)
{
    constexpr std::uint64_t none = UINT64_MAX;
    const ReadHint hint = source.readHint();
    const std::uint64_t step = std::max(hint.chunkElements, chunkElements);
    const std::vector<ElementRange> stretches = stretchesOf(range.count, hint);
    std::atomic<std::uint64_t> best = none;
    const auto search = [&](std::uint64_t first, std::span<const double> values) {
        if (const auto hit = std::ranges::find_if(values, holds); hit != values.end()) {
            const std::uint64_t found = first + static_cast<std::uint64_t>(hit - values.begin());
            for (std::uint64_t seen = best; found < seen && !best.compare_exchange_weak(seen, found);) {
            }
        }
    };
    parallelFor(stretches.size(), job, [&](std::size_t i) {
        const std::uint64_t end = range.first + stretches[i].end();
        for (std::uint64_t first = range.first + stretches[i].first; first < end && first < best; first += step) {
            forEachChunkAsDoubles(source, {first, std::min(step, end - first)}, job, search);
        }
    });
    return best == none ? std::nullopt : std::optional(best.load());
}

} // namespace

std::optional<std::uint64_t> findElement(const SourcePtr& values, Sought sought, std::uint64_t from, const Job& job)
{
    const auto find = [&](auto holds) {
        job.beginStage("Searching", values->bytes());
        const std::uint64_t start = std::min(from, values->elements());
        const auto later = firstIn(*values, {start, values->elements() - start}, holds, job);
        return later ? later : firstIn(*values, {0, start}, holds, job);
    };
    switch (sought) {
    case Sought::NaN:
        return find([](double x) { return std::isnan(x); });
    case Sought::Inf:
        return find([](double x) { return std::isinf(x); });
    case Sought::NotFinite:
        return find([](double x) { return !std::isfinite(x); });
    case Sought::Negative:
        return find([](double x) { return x < 0; });
    default:
        job.beginStage("Reading", values->bytes());
        const Stats stats = scanDistribution(values, job).stats;
        if (sought == Sought::LargestMagnitude) {
            return find([largest = stats.largestMagnitude()](double x) { return std::abs(x) == largest; });
        }
        return find([extreme = sought == Sought::Minimum ? stats.min : stats.max](double x) { return x == extreme; });
    }
}

} // namespace wscope
