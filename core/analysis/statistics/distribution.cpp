#include "core/analysis/statistics/distribution.h"

#include "core/analysis/statistics/histogram.h"
#include "core/analysis/statistics/row_peaks.h"
#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/kernels/pattern_counter.h"
#include "core/kernels/simd_quick_sums.h"
#include "core/tensor/reduce.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace wscope {
namespace {

using Resolution = Distribution::Resolution;

/// Below this, sweeping a table of 65,536 patterns costs more than reading the tensor twice.
constexpr std::uint64_t fewElements = 1 << 14;

struct Tally {
    Moments moments;
    PatternCounts patterns;
    RowPeaks peaks;
    bool fitsBFloat16 = true;
    bool fitsFloat16 = true;

    Tally& operator+=(const Tally& other)
    {
        moments += other.moments;
        patterns = merged(patterns, other.patterns);
        peaks += other.peaks;
        fitsBFloat16 = fitsBFloat16 && other.fitsBFloat16;
        fitsFloat16 = fitsFloat16 && other.fitsFloat16;
        return *this;
    }
};

bool survivesCast(std::span<const float> values, DType dtype)
{
    // In steps, as the first nearly always settles it.
    constexpr std::size_t step = 256;
    std::array<std::byte, 2 * step> narrow;
    std::array<float, step> back;
    for (std::size_t first = 0; first < values.size(); first += step) {
        const std::span<const float> part = values.subspan(first, std::min(step, values.size() - first));
        cast(DType::Float32, std::as_bytes(part).data(), dtype, narrow.data(), part.size());
        toFloats(dtype, narrow.data(), back.data(), part.size());
        if (std::memcmp(part.data(), back.data(), part.size_bytes()) != 0) {
            return false;
        }
    }
    return true;
}

Tally tallyOf(const TensorSource& source, ElementRange stretch, Resolution resolution, const Job& job)
{
    const DType dtype = source.dtype();
    Tally tally{.peaks = RowPeaks(source, stretch)};
    PatternCounter counter;
    forEachChunk(source, stretch, job, [&](ElementRange chunk, const std::byte* data) {
        tally.peaks.add(chunk, data);
        if (resolution == Resolution::Exact) {
            itemSize(dtype) == 1 ? counter.addBytes(data, chunk.count) : counter.addPairs(data, chunk.count);
            return;
        }
        const Moments moments = momentsOf(dtype, data, chunk.count);
        tally.moments += moments;
        if (dtype == DType::Float32) {
            const std::span values(reinterpret_cast<const float*>(data), chunk.count);
            tally.fitsBFloat16 = tally.fitsBFloat16 && survivesCast(values, DType::BFloat16);
            tally.fitsFloat16 = tally.fitsFloat16 && survivesCast(values, DType::Float16);
            if (resolution == Resolution::Buckets) {
                counter.addBuckets(values, moments.finite == chunk.count);
            }
        }
    });
    tally.patterns = counter.take();
    return tally;
}

/// Within a few parts in a billion, and several times as quick as momentsOf, which it falls back on where float32
/// would lose more.
Moments quickMomentsOf(DType dtype, const std::byte* data, std::size_t count)
{
    if (count % simd::quickSumsStep != 0) {
        return momentsOf(dtype, data, count);
    }
    const simd::ShiftedSums sums = simd::quickSums(data, count, dtype == DType::BFloat16);
    const double magnitude = std::max(-sums.min, sums.max);
    const double mean = sums.sum / static_cast<double>(count);
    if (!std::isfinite(sums.squares) || magnitude < 1e-15 || 2 * mean * sums.sum > sums.squares) {
        return momentsOf(dtype, data, count);
    }
    return {.finite = count,
            .zero = sums.zeros,
            .min = sums.min,
            .max = sums.max,
            .mean = mean,
            .centredSquares = sums.squares - mean * sums.sum};
}

/// Counts the patterns of only the start of each chunk, and of its extremes, so that an outlier still shows.
Tally outlineOf(const TensorSource& source, ElementRange stretch, const Job& job)
{
    constexpr std::uint64_t sampled = chunkElements / 32;
    const DType dtype = source.dtype();
    Tally tally{.peaks = RowPeaks(source, stretch)};
    PatternCounter counter;
    forEachChunk(source, stretch, job, [&](ElementRange chunk, const std::byte* data) {
        tally.peaks.add(chunk, data);
        const Moments moments = quickMomentsOf(dtype, data, chunk.count);
        tally.moments += moments;
        const std::array extremes{static_cast<float>(moments.min), static_cast<float>(moments.max)};
        if (dtype == DType::BFloat16) {
            std::array<std::byte, 4> patterns{};
            cast(DType::Float32, std::as_bytes(std::span(extremes)).data(), dtype, patterns.data(), extremes.size());
            counter.addPairs(patterns.data(), extremes.size());
            counter.addPairs(data, std::min(sampled, chunk.count));
            return;
        }
        const std::span values(reinterpret_cast<const float*>(data), chunk.count);
        tally.fitsBFloat16 = tally.fitsBFloat16 && survivesCast(values, DType::BFloat16);
        tally.fitsFloat16 = tally.fitsFloat16 && survivesCast(values, DType::Float16);
        counter.addBuckets(extremes, false);
        counter.addBuckets(values.first(std::min(sampled, chunk.count)), moments.finite == chunk.count);
    });
    tally.patterns = counter.take();
    return tally;
}

/// Patterns ascend as unsigned numbers; this puts them in the order of their values.
void orderByValue(PatternCounts& patterns, DType dtype)
{
    if (rangeOf(dtype).lowest < 0) {
        const auto negative =
            std::ranges::lower_bound(patterns, itemSize(dtype) == 1 ? 0x80 : 0x8000, {}, &PatternCount::pattern);
        if (isFloat(dtype)) {
            std::reverse(negative, patterns.end());
        }
        std::ranges::rotate(patterns, negative);
    }
}

std::vector<double> decoded(const PatternCounts& patterns, DType dtype)
{
    std::vector<std::byte> bytes(patterns.size() * itemSize(dtype));
    for (std::size_t i = 0; i < patterns.size(); ++i) {
        std::memcpy(&bytes[i * itemSize(dtype)], &patterns[i].pattern, itemSize(dtype));
    }
    std::vector<double> values(patterns.size());
    toDoubles(dtype, bytes.data(), values.data(), values.size());
    return values;
}

/// No dtype of 16 bits has a value whose square is too large or too small for a double.
Moments momentsOfLevels(std::span<const Distribution::Level> levels)
{
    if (levels.empty()) {
        return {};
    }
    Moments moments{.min = levels.front().value, .max = levels.back().value};
    double sum = 0;
    for (const auto& [value, count] : levels) {
        moments.finite += count;
        moments.zero += value == 0 ? count : 0;
        sum += value * static_cast<double>(count);
    }
    moments.mean = sum / static_cast<double>(moments.finite);
    double squares = 0;
    for (const auto& [value, count] : levels) {
        squares += (value - moments.mean) * (value - moments.mean) * static_cast<double>(count);
    }
    moments.centredSquares = squares;
    return moments;
}

void takeExactLevels(Tally& tally, Distribution& distribution)
{
    const DType dtype = distribution.source->dtype();
    orderByValue(tally.patterns, dtype);
    const std::vector<double> values = decoded(tally.patterns, dtype);
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::isfinite(values[i])) {
            distribution.levels.push_back({values[i], tally.patterns[i].count});
        } else {
            tally.moments.add(values[i], tally.patterns[i].count);
        }
    }
    tally.moments += momentsOfLevels(distribution.levels);
}

void takeBuckets(Tally& tally, Distribution& distribution)
{
    orderByValue(tally.patterns, DType::BFloat16);
    for (const auto& [pattern, count] : tally.patterns) {
        // A negative bucket's lower edge is the next magnitude up; the lowest one's is not a float.
        const auto edge = std::bit_cast<float>(static_cast<std::uint32_t>(pattern + (pattern >> 15U)) << 16U);
        distribution.levels.push_back({std::max<double>(edge, -0x1p128), count});
    }
}

Resolution resolutionFor(const TensorSource& source)
{
    if (source.elements() <= fewElements) {
        return Resolution::None;
    }
    if (itemSize(source.dtype()) <= 2) {
        return Resolution::Exact;
    }
    return source.dtype() == DType::Float32 ? Resolution::Buckets : Resolution::None;
}

Distribution scan(const SourcePtr& source, bool isOutline, const Job& job)
{
    if (const Error* problem = source->problem()) {
        throw Error(*problem);
    }
    Distribution distribution{.source = source, .resolution = resolutionFor(*source)};
    auto tally = reduceStretches<Tally>(source->elements(), source->readHint(), job, [&](ElementRange stretch) {
        return isOutline ? outlineOf(*source, stretch, job) : tallyOf(*source, stretch, distribution.resolution, job);
    });
    const Moments summed = tally.moments;
    if (distribution.resolution == Resolution::Exact) {
        takeExactLevels(tally, distribution);
    } else {
        takeBuckets(tally, distribution);
    }
    distribution.stats = statsOf(isOutline ? summed : tally.moments);
    distribution.stats.rows = tally.peaks.figures(*source, distribution.stats);
    distribution.stats.narrowest = source->dtype();
    if (source->dtype() == DType::Float32 && (tally.fitsBFloat16 || tally.fitsFloat16)) {
        distribution.stats.narrowest = tally.fitsBFloat16 ? DType::BFloat16 : DType::Float16;
    }
    return distribution;
}

} // namespace

Distribution scanDistribution(const SourcePtr& source, const Job& job)
{
    return scan(source, false, job);
}

Stats scanFigures(const SourcePtr& source, const Job& job)
{
    constexpr std::uint64_t enoughToSample = 1 << 19;
    const bool isOutline = source->elements() >= enoughToSample &&
                           (source->dtype() == DType::BFloat16 || source->dtype() == DType::Float32);
    Distribution distribution = scan(source, isOutline, job);
    distribution.stats.sketch = sketchOf(distribution, job.silent());
    return distribution.stats;
}

DistributionPtr measureDistribution(const SourcePtr& source, const Job& job)
{
    job.beginStage("Reading", source->bytes());
    auto distribution = std::make_shared<Distribution>(scanDistribution(source, job));
    distribution->stats.sketch = sketchOf(*distribution, job.silent());
    return distribution;
}

} // namespace wscope
