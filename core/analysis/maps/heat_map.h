#pragma once

#include "core/analysis/maps/plane.h"

namespace wscope {

enum class Reduction { LargestMagnitude, Mean, Rms };

struct HeatMapRequest {
    Plane plane;
    Region region;
    std::size_t mostRows = 512; // of pixels
    std::size_t mostColumns = 512;
    Reduction reduction = Reduction::LargestMagnitude;
};

/// Each pixel reduces a block of whole elements; none is sampled. Blocks at the far edges may be smaller.
struct HeatMap {
    Region region;
    std::uint64_t blockRows = 1;
    std::uint64_t blockColumns = 1;
    std::size_t rows = 0;
    std::size_t columns = 0;
    /// Row by row. NaN if the block holds a NaN, else an infinity if it holds one. LargestMagnitude keeps the sign.
    std::vector<double> pixels;
    /// For each row or column of pixels, the largest L2 norm among its rows or columns of elements, over the
    /// finite values inside the region.
    std::vector<double> rowNorms;
    std::vector<double> columnNorms;
};

HeatMap heatMapOf(const SourcePtr& values, const HeatMapRequest& request, const Job& job = {});

} // namespace wscope
