#include "core/analysis/statistics/distribution.h"
#include "core/kernels/cast.h"
#include "core/tensor/passes.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wscope {
namespace {

constexpr unsigned digitBits = 16;
constexpr std::size_t digits = 1 << digitBits;

/// Maps values to unsigned keys of the same order, aligned to the top of 64 bits.
class Ordering {
public:
    explicit Ordering(DType dtype) : m_narrow(holdsExactly(DType::Float32, dtype)) {}

    unsigned bits() const { return m_narrow ? 32 : 64; }

    std::uint64_t keyOf(double value) const
    {
        const std::uint64_t raw = m_narrow
                                      ? std::uint64_t{std::bit_cast<std::uint32_t>(static_cast<float>(value))} << 32U
                                      : std::bit_cast<std::uint64_t>(value);
        return (raw & sign) != 0 ? ~raw : raw | sign;
    }

    double valueOf(std::uint64_t key) const
    {
        const std::uint64_t raw = (key & sign) != 0 ? key ^ sign : ~key;
        return m_narrow ? std::bit_cast<float>(static_cast<std::uint32_t>(raw >> 32U)) : std::bit_cast<double>(raw);
    }

private:
    static constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
    bool m_narrow;
};

struct Quarry {
    std::uint64_t rank;       // among the values that share the prefix
    std::uint64_t prefix = 0; // the key's digits found so far
};

/// One pass of a radix selection: finds the digit at `shift` of every quarry.
void findNextDigit(const TensorSource& source, const Ordering& ordering, unsigned shift, std::span<Quarry> quarries,
                   const Job& job)
{
    std::vector<std::uint64_t> prefixes;
    for (const Quarry& quarry : quarries) {
        if (std::ranges::find(prefixes, quarry.prefix) == prefixes.end()) {
            prefixes.push_back(quarry.prefix);
        }
    }
    const std::uint64_t known = (~std::uint64_t{0} << shift) << digitBits;
    std::vector<std::uint64_t> counts(prefixes.size() * digits);
    std::mutex mutex;
    forEachStretch(source, job, [&](ElementRange stretch) {
        std::vector<std::uint32_t> hits;
        forEachChunkAsDoubles(source, stretch, job, [&](std::uint64_t, std::span<const double> values) {
            hits.clear();
            for (const double value : values) {
                const std::uint64_t key = ordering.keyOf(value);
                const auto found = std::ranges::find(prefixes, key & known);
                if (found != prefixes.end() && std::isfinite(value)) {
                    hits.push_back((found - prefixes.begin()) * digits + (key >> shift) % digits);
                }
            }
            const std::scoped_lock lock(mutex);
            for (const std::uint32_t hit : hits) {
                ++counts[hit];
            }
        });
    });
    for (Quarry& quarry : quarries) {
        const std::uint64_t* own = &counts[(std::ranges::find(prefixes, quarry.prefix) - prefixes.begin()) * digits];
        std::uint64_t digit = 0;
        for (; digit + 1 < digits && quarry.rank >= own[digit]; ++digit) {
            quarry.rank -= own[digit];
        }
        quarry.prefix |= digit << shift;
    }
}

double levelAt(const Distribution& distribution, std::uint64_t rank)
{
    for (const Distribution::Level& level : distribution.levels) {
        if (rank < level.count) {
            return level.value;
        }
        rank -= level.count;
    }
    return distribution.stats.max;
}

} // namespace

std::vector<double> quantilesOf(const Distribution& distribution, std::span<const double> shares, const Job& job)
{
    const std::uint64_t finite = distribution.stats.finite();
    if (finite == 0) {
        return {};
    }
    std::vector<Quarry> quarries;
    for (const double share : shares) {
        const auto needed =
            static_cast<std::uint64_t>(std::ceil(std::clamp(share, 0.0, 1.0) * static_cast<double>(finite)));
        quarries.push_back({std::clamp<std::uint64_t>(needed, 1, finite) - 1});
    }
    const bool counted = distribution.resolution == Distribution::Resolution::Exact;
    const Ordering ordering(distribution.source->dtype());
    for (unsigned done = digitBits; !counted && done <= ordering.bits(); done += digitBits) {
        findNextDigit(*distribution.source, ordering, 64 - done, quarries, job);
    }
    std::vector<double> quantiles;
    quantiles.reserve(quarries.size());
    for (const Quarry& quarry : quarries) {
        quantiles.push_back(counted ? levelAt(distribution, quarry.rank) : ordering.valueOf(quarry.prefix));
    }
    return quantiles;
}

} // namespace wscope
