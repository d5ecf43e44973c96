#pragma once

#include "core/analysis/statistics/stats.h"
#include "core/base/job.h"
#include "core/tensor/tensor_source.h"

namespace wscope {

/// What one pass learns of a source of plain values. It can take a megabyte, so keep few; keep Stats instead.
struct Distribution {
    enum class Resolution {
        None,    // no levels: the tensor is small, or its dtype wide, and histograms read it again
        Exact,   // a level is a value that occurs
        Buckets, // a level counts the float32 values from it up to the next bfloat16 value
    };
    struct Level {
        double value;
        std::uint64_t count;
    };

    SourcePtr source;
    Stats stats;
    Resolution resolution = Resolution::None;
    std::vector<Level> levels; // finite, ascending
};

using DistributionPtr = std::shared_ptr<const Distribution>;

/// `source` is a tensor's `values`, or something derived from them.
DistributionPtr measureDistribution(const SourcePtr& source, const Job& job = {});

/// The same as one step of a longer pass: it advances the job's progress, and begins no stage.
Distribution scanDistribution(const SourcePtr& source, const Job& job);

/// For when no histogram is wanted. Of a large float32 or bfloat16 tensor, the mean, std and norm are right to about
/// eight digits of its spread, and the sketch comes from a sample. All else is exact.
Stats scanFigures(const SourcePtr& source, const Job& job);

/// Exact quantiles of the finite values: for each share p, the smallest value with at least p of them at or below
/// it. It may read the tensor again. Empty if no value is finite.
std::vector<double> quantilesOf(const Distribution& distribution, std::span<const double> shares, const Job& job = {});

} // namespace wscope
