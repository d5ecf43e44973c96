#pragma once

#include "core/base/job.h"
#include "core/checkpoint/encoding.h"

namespace wscope {

/// How often a quantized weight uses each of its codes.
struct CodeUsage {
    struct Level {
        double value; // what the code stands for, before any scale or zero point of its block
        std::uint64_t count;
    };

    std::vector<Level> levels; // all that the scheme has, ascending; the two zeros of a float are one
    std::uint64_t total = 0;
    /// Weights at the largest magnitude. Rounding to nearest puts about one there in each block, and clipping more.
    std::uint64_t atExtremes = 0;

    std::size_t usedLevels() const;
    /// In bits. Far below the width of a code, the range is wasted on outliers.
    double entropy() const;
};

/// For an encoding that is Decoded.
CodeUsage codeUsageOf(const Encoding& encoding, const Job& job = {});

} // namespace wscope
