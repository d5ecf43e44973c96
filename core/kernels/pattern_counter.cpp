#include "core/kernels/pattern_counter.h"

#include "core/kernels/elements.h"
#include "core/kernels/simd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace wscope {
namespace {

constexpr std::size_t patterns = 1 << 16;

std::uint32_t* threadTable()
{
    thread_local std::vector<std::uint32_t> table(patterns);
    return table.data();
}

} // namespace

PatternCounts merged(const PatternCounts& a, const PatternCounts& b)
{
    PatternCounts result;
    result.reserve(std::max(a.size(), b.size()));
    auto x = a.begin();
    for (const PatternCount& y : b) {
        while (x != a.end() && x->pattern < y.pattern) {
            result.push_back(*x++);
        }
        result.push_back({y.pattern, y.count + (x != a.end() && x->pattern == y.pattern ? (x++)->count : 0)});
    }
    result.insert(result.end(), x, a.end());
    return result;
}

PatternCounter::PatternCounter() : m_table(threadTable()) {}

PatternCounter::~PatternCounter()
{
    if (m_inTable > 0) {
        std::fill_n(m_table, patterns, 0);
    }
}

void PatternCounter::makeRoom(std::size_t count)
{
    if (m_inTable + count > UINT32_MAX) {
        m_earlier = take();
    }
    m_inTable += count;
}

void PatternCounter::addBytes(const std::byte* data, std::size_t count)
{
    makeRoom(count);
    std::uint32_t* const table = m_table;
    for (const std::byte pattern : std::span(data, count)) {
        ++table[static_cast<std::size_t>(pattern)];
    }
}

void PatternCounter::addPairs(const std::byte* data, std::size_t count)
{
    makeRoom(count);
    std::uint32_t* const table = m_table;
    std::size_t i = 0;
    // One load for four patterns leaves the memory ports to the increments.
    for (; i + 4 <= count; i += 4) {
        const auto four = loadAs<std::uint64_t>(data + 2 * i);
        ++table[four & 0xFFFFU];
        ++table[(four >> 16U) & 0xFFFFU];
        ++table[(four >> 32U) & 0xFFFFU];
        ++table[four >> 48U];
    }
    for (; i < count; ++i) {
        ++table[loadAs<std::uint16_t>(data, i)];
    }
}

void PatternCounter::addBuckets(std::span<const float> values, bool allFinite)
{
    std::array<std::uint16_t, 2048> buckets;
    for (std::size_t first = 0; first < values.size(); first += buckets.size()) {
        std::size_t count = std::min(buckets.size(), values.size() - first);
        simd::bucketsOf(values.data() + first, buckets.data(), count);
        if (!allFinite) {
            std::size_t kept = 0;
            for (std::size_t i = 0; i < count; ++i) {
                buckets[kept] = buckets[i];
                kept += std::isfinite(values[first + i]) ? 1 : 0;
            }
            count = kept;
        }
        addPairs(reinterpret_cast<const std::byte*>(buckets.data()), count);
    }
}

PatternCounts PatternCounter::take()
{
    constexpr std::size_t stride = 32;
    PatternCounts counts;
    for (std::size_t first = 0; m_inTable > 0; first += stride) {
        std::uint32_t any = 0;
        for (std::size_t i = 0; i < stride; ++i) {
            any |= m_table[first + i];
        }
        for (std::size_t i = first; any != 0 && i < first + stride; ++i) {
            if (m_table[i] != 0) {
                counts.push_back({static_cast<std::uint16_t>(i), m_table[i]});
                m_inTable -= std::exchange(m_table[i], 0);
            }
        }
    }
    return m_earlier.empty() ? counts : merged(std::exchange(m_earlier, {}), counts);
}

} // namespace wscope
