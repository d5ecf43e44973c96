#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/analysis/maps/layer_map.h"
#include "core/service/snapshot.h"

namespace wscope::service {

/// The names of what a layer map can show. LayerMapRequest::metric is a position in one of these lists.
std::vector<std::string_view> checkpointMetrics();
std::vector<std::string_view> comparisonMetrics();

/// Of the tensors at these positions, as far as they have been scanned. Heads and stable ranks read them again.
LayerMap layerMap(const Snapshot& snapshot, const StatsCache& cache, std::span<const std::uint32_t> tensors,
                  const LayerMapRequest& request, const Job& job = {});
/// Of these pairs, as far as they have been measured.
LayerMap layerMap(const Comparison& comparison, std::span<const std::uint32_t> pairs, const LayerMapRequest& request,
                  const Job& job = {});

} // namespace wscope::service
