#pragma once

#include "core/containers/pickle.h"
#include "core/tensor/shape.h"

namespace wscope::rank_files {

/// How a DTensor is spread over its device mesh, as one rank recorded it.
struct Distribution {
    struct MeshAxis {
        std::optional<std::size_t> cutAxis; // of the tensor; nothing where the ranks along it hold replicas
        bool strided = false;               // cut after the later mesh axes, as FSDP does on top of tensor parallelism
    };

    Shape wholeShape;
    std::vector<MeshAxis> axes;
    Shape coordinate; // empty on a rank outside the mesh
};

/// Nothing unless the node is a DTensor. Throws for a placement that does not give whole values, such as Partial.
std::optional<Distribution> distributionAt(pickle::Node node, const std::string& where, std::string_view key);

/// The offsets and sizes of the rank's piece.
std::pair<Shape, Shape> boxOf(const Distribution& distribution, const Shape& meshShape);

} // namespace wscope::rank_files
