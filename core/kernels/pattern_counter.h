#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace wscope {

struct PatternCount {
    std::uint16_t pattern;
    std::uint64_t count;
};

/// Only the patterns that occur, ascending.
using PatternCounts = std::vector<PatternCount>;

PatternCounts merged(const PatternCounts& a, const PatternCounts& b);

/// Counts 8- or 16-bit patterns in a table that the thread keeps, so a thread may have only one at a time.
class PatternCounter {
public:
    PatternCounter();
    ~PatternCounter();
    PatternCounter(const PatternCounter&) = delete;
    PatternCounter& operator=(const PatternCounter&) = delete;

    void addBytes(const std::byte* data, std::size_t count);
    void addPairs(const std::byte* data, std::size_t count);
    /// Counts the buckets of simd::bucketsOf. `allFinite` spares a check; other values are passed over.
    void addBuckets(std::span<const float> values, bool allFinite);
    PatternCounts take();

private:
    void makeRoom(std::size_t count);

    std::uint32_t* m_table;
    std::uint64_t m_inTable = 0;
    PatternCounts m_earlier;
};

} // namespace wscope
