#include "core/analysis/statistics/code_usage.h"

#include "core/kernels/cast.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace wscope {
namespace {

struct ByteCounts {
    std::array<std::uint64_t, 256> counts{};

    ByteCounts& operator+=(const ByteCounts& other)
    {
        std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
        return *this;
    }
};

ByteCounts countBytes(const TensorSource& codes, const Job& job)
{
    job.beginStage("Counting codes", codes.bytes());
    return reduceStretches<ByteCounts>(codes.elements(), codes.readHint(), job, [&](ElementRange stretch) {
        ByteCounts found;
        forEachChunk(codes, stretch, job, [&](ElementRange chunk, const std::byte* data) {
            for (const std::byte code : std::span(data, chunk.count)) {
                ++found.counts[static_cast<std::size_t>(code)];
            }
        });
        return found;
    });
}

/// By byte; NaN for one that is no code.
std::array<double, 256> levelsOf(const Encoding& encoding)
{
    std::array<double, 256> levels{};
    levels.fill(NAN);
    if (encoding.levels) {
        const std::uint64_t count = encoding.levels->elements();
        castSource(encoding.levels, DType::Float64)
            ->read({0, count}, std::as_writable_bytes(std::span(levels).first(count)));
        return levels;
    }
    const double codes = std::exp2(encoding.codeBits);
    const double lowest = encoding.codes->dtype() == DType::Int8 ? -codes / 2 : 0;
    for (std::size_t byte = 0; byte < levels.size(); ++byte) {
        const auto code = static_cast<std::byte>(byte);
        double value = 0;
        toDoubles(encoding.codes->dtype(), &code, &value, 1);
        if (!encoding.isInteger || (value >= lowest && value < lowest + codes)) {
            levels[byte] = value - encoding.commonZero;
        }
    }
    return levels;
}

} // namespace

std::size_t CodeUsage::usedLevels() const
{
    return static_cast<std::size_t>(std::ranges::count_if(levels, [](const Level& level) { return level.count > 0; }));
}

double CodeUsage::entropy() const
{
    double bits = 0;
    for (const Level& level : levels) {
        const double share = static_cast<double>(level.count) / static_cast<double>(total);
        bits -= level.count > 0 ? share * std::log2(share) : 0;
    }
    return bits;
}

CodeUsage codeUsageOf(const Encoding& encoding, const Job& job)
{
    const ByteCounts bytes = countBytes(*encoding.codes, job);
    const std::array<double, 256> levels = levelsOf(encoding);
    std::map<double, std::uint64_t> counts;
    for (std::size_t byte = 0; byte < levels.size(); ++byte) {
        if (std::isfinite(levels[byte])) {
            counts[levels[byte] + 0.0] += bytes.counts[byte];
        }
    }
    CodeUsage usage{.total = encoding.codes->elements()};
    for (const auto& [value, count] : counts) {
        usage.levels.push_back({value, count});
        // Signed integers reach one further down than up, and many writers stop at the same magnitude.
        const double highest = counts.rbegin()->first;
        const bool isExtreme = value == highest || value <= std::max(counts.begin()->first, -highest);
        usage.atExtremes += isExtreme ? count : 0;
    }
    return usage;
}

} // namespace wscope
