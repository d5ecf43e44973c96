#include "core/formats/rank_files/dtensor.h"

#include "core/base/checked.h"
#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/pytorch/tensor_finder.h"

#include <fmt/format.h>
#include <utility>

namespace wscope::rank_files {
namespace {

using pickle::Node;

Distribution::MeshAxis meshAxisAt(Node placement, std::size_t rank, const std::string& where, std::string_view key)
{
    const std::string_view name = placement.shortName();
    if (name == "Replicate") {
        return {};
    }
    if (name != "Shard" && name != "_StridedShard") {
        throw Error(ErrorKind::Unsupported, where,
                    fmt::format("{} has the placement {}, whose pieces are not parts of the tensor", inQuotes(key),
                                inQuotes(name)),
                    "redistribute it before saving");
    }
    const std::int64_t given = placement["dim"].integer().value_or(INT64_MAX);
    const std::int64_t axis = given < 0 ? given + static_cast<std::int64_t>(rank) : given;
    if (axis < 0 || std::cmp_greater_equal(axis, rank)) {
        throw malformed(where, fmt::format("{} is sharded along an axis that it lacks", inQuotes(key)));
    }
    return {static_cast<std::size_t>(axis), name == "_StridedShard"};
}

} // namespace

std::optional<Distribution> distributionAt(Node node, const std::string& where, std::string_view key)
{
    if (node.shortName().starts_with("_rebuild_parameter")) {
        node = node.arguments().item(0);
    }
    const Node spec = pickle::attributeIn(pytorch::wrapperState(node), "_spec");
    if (spec.isNone()) {
        return std::nullopt;
    }
    Distribution distribution{.wholeShape = pytorch::wrapperShape(node).value_or(Shape()),
                              .coordinate = spec["mesh"]["_coordinate_on_dim"].counts().value_or(Shape())};
    declaredBytes(where, key, DType::UInt8, distribution.wholeShape);
    const Node placements = spec["placements"];
    for (std::size_t i = 0; i < placements.size(); ++i) {
        distribution.axes.push_back(meshAxisAt(placements.item(i), distribution.wholeShape.size(), where, key));
    }
    if (!distribution.coordinate.empty() && distribution.coordinate.size() != distribution.axes.size()) {
        throw malformed(where, fmt::format("the placements of {} do not fit its mesh", inQuotes(key)));
    }
    return distribution;
}

std::pair<Shape, Shape> boxOf(const Distribution& distribution, const Shape& meshShape)
{
    Shape offsets(distribution.wholeShape.size());
    Shape sizes = distribution.wholeShape;
    for (const bool strided : {false, true}) {
        for (std::size_t m = 0; m < distribution.axes.size(); ++m) {
            if (const auto [axis, isStrided] = distribution.axes[m]; axis && isStrided == strided) {
                // As torch.chunk cuts, which leaves the last ranks short or empty.
                const std::uint64_t each = divideRoundingUp(sizes[*axis], meshShape[m]);
                const std::uint64_t start = std::min(each * distribution.coordinate[m], sizes[*axis]);
                offsets[*axis] += start;
                sizes[*axis] = std::min(each, sizes[*axis] - start);
            }
        }
    }
    return {offsets, sizes};
}

} // namespace wscope::rank_files
