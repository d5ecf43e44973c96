#include "core/analysis/statistics/distribution.h"

#include "core/analysis/statistics/histogram.h"
#include "core/analysis/statistics/row_peaks.h"
#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/kernels/pattern_counter.h"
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

void takeExactLevels(Tally& tally, Distribution& distribution)
{
    const DType dtype = distribution.source->dtype();
    orderByValue(tally.patterns, dtype);
    const std::vector<double> values = decoded(tally.patterns, dtype);
    for (std::size_t i = 0; i < values.size(); ++i) {
        tally.moments.add(values[i], tally.patterns[i].count);
        if (std::isfinite(values[i])) {
            distribution.levels.push_back({values[i], tally.patterns[i].count});
        }
    }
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

} // namespace

Distribution scanDistribution(const SourcePtr& source, const Job& job)
{
    if (const Error* problem = source->problem()) {
        throw Error(*problem);
    }
    Distribution distribution{.source = source, .resolution = resolutionFor(*source)};
    auto tally = reduceStretches<Tally>(source->elements(), source->readHint(), job, [&](ElementRange stretch) {
        return tallyOf(*source, stretch, distribution.resolution, job);
    });
    if (distribution.resolution == Resolution::Exact) {
        takeExactLevels(tally, distribution);
    } else {
        takeBuckets(tally, distribution);
    }
    distribution.stats = statsOf(tally.moments);
    distribution.stats.rows = tally.peaks.figures(*source, distribution.stats);
    distribution.stats.narrowest = source->dtype();
    if (source->dtype() == DType::Float32 && (tally.fitsBFloat16 || tally.fitsFloat16)) {
        distribution.stats.narrowest = tally.fitsBFloat16 ? DType::BFloat16 : DType::Float16;
    }
    return distribution;
}

DistributionPtr measureDistribution(const SourcePtr& source, const Job& job)
{
    job.beginStage("Reading", source->bytes());
    auto distribution = std::make_shared<Distribution>(scanDistribution(source, job));
    distribution->stats.sketch = sketchOf(*distribution, job.silent());
    return distribution;
}

} // namespace wscope
