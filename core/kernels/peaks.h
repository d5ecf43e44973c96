#pragma once

#include <cstddef>

namespace wscope::simd {

/// Consecutive rows of floats of 2, 4 or 8 bytes. The peaks are in the same dtype, and every buffer is aligned for it.
struct PeakRows {
    const std::byte* data = nullptr;
    std::size_t itemSize = 0;
    std::size_t count = 0;
    std::size_t length = 0;
    std::byte* rowPeaks = nullptr;    // `count` of them
    std::byte* columnPeaks = nullptr; // `length` of them, or null
};

/// Raises each peak to the largest magnitude in its row or column. A NaN counts as the largest of all.
void raisePeaks(const PeakRows& rows);

} // namespace wscope::simd
