#include "core/analysis/maps/plane.h"

#include "core/base/numbers.h"
#include "core/kernels/cast.h"
#include "core/kernels/elements.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace wscope {
namespace {

ElementRange cutTo(ElementRange range, std::uint64_t length)
{
    const std::uint64_t first = std::min(range.first, length);
    return {first, std::min(range.count, length - first)};
}

std::string bitsOf(DType dtype, const std::byte* element)
{
    const std::size_t width = 8 * itemSize(dtype);
    std::uint64_t raw = 0;
    std::memcpy(&raw, element, itemSize(dtype));
    if (!isFloat(dtype)) {
        return fmt::format("0x{:0{}x}", raw, width / 4);
    }
    std::string bits = fmt::format("{:0{}b}", raw, width);
    if (dtype != DType::Float8E8M0) {
        const auto mantissaBits = static_cast<std::size_t>(-std::ilogb(rangeOf(dtype).epsilon));
        bits.insert(width - mantissaBits, " ").insert(1, " ");
    }
    return bits;
}

Cell cellOf(DType dtype, const std::byte* element)
{
    Cell cell{.value = doubleAt(dtype, element), .bits = bitsOf(dtype, element)};
    if (isFloat(dtype)) {
        cell.exact = formatExact(cell.value);
        cell.brief = formatNumber(cell.value);
    } else {
        const AnyInteger exact = integerAt(dtype, element);
        cell.exact = exact < 0 ? std::to_string(static_cast<std::int64_t>(exact))
                               : std::to_string(static_cast<std::uint64_t>(exact));
        cell.brief = cell.exact;
    }
    return cell;
}

} // namespace

Plane Plane::standard(const Shape& shape)
{
    Plane plane{.position = Shape(shape.size(), 0)};
    if (!shape.empty()) {
        plane.columnAxis = shape.size() - 1;
    }
    if (shape.size() > 1) {
        plane.rowAxis = shape.size() - 2;
    }
    return plane;
}

Shape Plane::indexAt(std::uint64_t row, std::uint64_t column) const
{
    Shape index = position;
    if (rowAxis) {
        index[*rowAxis] = row;
    }
    if (columnAxis) {
        index[*columnAxis] = column;
    }
    return index;
}

Region Region::within(const Plane& plane, const Shape& shape) const
{
    if (elementCount(shape) == 0) {
        return {{0, 0}, {0, 0}};
    }
    return {cutTo(rows, plane.rows(shape)), cutTo(columns, plane.columns(shape))};
}

SourcePtr regionSource(const SourcePtr& source, const Plane& plane, const Region& region)
{
    const Shape strides = rowMajorStrides(source->shape());
    const auto strideOf = [&](std::optional<std::size_t> axis) { return axis ? strides[*axis] : 1; };
    return viewSource(source, {region.rows.count, region.columns.count},
                      elementAt(plane.indexAt(region.rows.first, region.columns.first), source->shape()),
                      {strideOf(plane.rowAxis), strideOf(plane.columnAxis)});
}

Cells readCells(const SourcePtr& values, const Plane& plane, const Region& region)
{
    Cells result{.region = region.within(plane, values->shape())};
    const std::uint64_t count = result.region.rows.count * result.region.columns.count;
    if (count == 0) {
        return result;
    }
    const DType dtype = values->dtype();
    std::vector<std::byte> bytes(byteCount(dtype, count));
    regionSource(values, plane, result.region)->read({0, count}, bytes);
    for (std::uint64_t i = 0; i < count; ++i) {
        result.cells.push_back(cellOf(dtype, &bytes[i * itemSize(dtype)]));
    }
    return result;
}

} // namespace wscope
