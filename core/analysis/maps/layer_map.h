#pragma once

#include "core/conventions/part_layout.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wscope {

/// One number for each layer and column. A column is a role, a head, an expert, or a step of a run.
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
    /// The role whose heads or experts are the columns. If it is none of LayerMap::partRoles, the roles are.
    std::string partsOf;
};

struct LayerMap {
    std::vector<std::string> stacks; // to choose from, such as "model.layers"
    std::size_t chosen = 0;
    struct PartRole {
        std::string role;
        PartKind kind;
    };
    std::vector<PartRole> partRoles; // of the chosen stack
    LayerGrid grid;
};

struct KeyedMetric {
    std::string_view key;
    std::optional<double> value;
};

/// How a map reaches inside its entries, which it names by their positions. Both may be null.
struct EntryParts {
    std::function<std::optional<PartLayout>(std::size_t)> layoutOf;
    /// The metric of each part, or none at all if it is not known.
    std::function<std::vector<std::optional<double>>(std::size_t, const PartLayout&)> measure;
};

/// Arranges tensors by layer, and by role in the order that data flows. A cell with several experts shows the one
/// that lies furthest, by ratio, from the median of its role.
LayerMap layerMapOf(std::span<const KeyedMetric> entries, const LayerMapRequest& request, const EntryParts& parts = {});

} // namespace wscope
