#pragma once

#include "core/base/job.h"
#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Two axes of a tensor's values, with a position on each of the others. An axis that is absent has length 1.
struct Plane {
    std::optional<std::size_t> rowAxis;
    std::optional<std::size_t> columnAxis;
    Shape position; // one entry for each axis; those of the two axes are ignored

    /// The last two axes, a vector as one row, and the first position on the others.
    static Plane standard(const Shape& shape);
    std::uint64_t rows(const Shape& shape) const { return rowAxis ? shape[*rowAxis] : 1; }
    std::uint64_t columns(const Shape& shape) const { return columnAxis ? shape[*columnAxis] : 1; }
    Shape indexAt(std::uint64_t row, std::uint64_t column) const;
};

/// A rectangle of a plane. Functions that take one cut it to the plane, so the default is all of it.
struct Region {
    ElementRange rows{0, UINT64_MAX};
    ElementRange columns{0, UINT64_MAX};

    Region within(const Plane& plane, const Shape& shape) const;
};

/// The region as a matrix of its own. `region` is already inside the plane.
SourcePtr regionSource(const SourcePtr& source, const Plane& plane, const Region& region);

struct Cell {
    double value = 0;
    std::string brief; // a few digits
    std::string exact; // every digit of an integer; for a float, the shortest text that gives the same double
    std::string bits;  // "0 01111110 1000000": sign, exponent and mantissa; hexadecimal for an integer
};

struct Cells {
    Region region;
    std::vector<Cell> cells; // row by row
};

/// For a grid: ask for no more than a few thousand at once.
Cells readCells(const SourcePtr& values, const Plane& plane, const Region& region);

} // namespace wscope
