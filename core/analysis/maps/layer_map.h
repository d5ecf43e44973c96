#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wscope {

/// One number for each layer and column. A column is a role, or a step of a run.
struct LayerGrid {
    struct Cell {
        std::optional<double> value; // NaN or Inf marks a tensor that holds one
        std::string key;             // empty if the layer has nothing there
    };

    std::vector<std::uint64_t> layers;
    std::vector<std::string> columns;
    std::vector<Cell> cells; // row by row
};

struct LayerMapRequest {
    std::size_t metric = 0; // a position in the list of metrics of whatever is mapped
    std::string stack;      // empty for the first one that has anything to show
    /// Divides each cell by the median of its column, leaving zeros out, so that one odd layer stands out.
    bool byRole = false;
};

struct LayerMap {
    std::vector<std::string> stacks; // to choose from, such as "model.layers"
    std::size_t chosen = 0;
    LayerGrid grid;
};

struct KeyedMetric {
    std::string_view key;
    std::optional<double> value;
};

/// Arranges tensors by layer and role. A cell with several experts shows the largest.
LayerMap layerMapOf(std::span<const KeyedMetric> entries, const LayerMapRequest& request);

} // namespace wscope
