#pragma once

#include "core/kernels/dtype.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wscope {

/// Outermost first. Also used for an index into a tensor, and for strides.
using Shape = std::vector<std::uint64_t>;

/// Consecutive elements in row-major order.
struct ElementRange {
    std::uint64_t first = 0;
    std::uint64_t count = 0;

    std::uint64_t end() const { return first + count; }
};

std::uint64_t elementCount(const Shape& shape);
/// Nothing if the rank is past the limit, the size is absurd (2^60 or more), or the elements do not fill whole blocks.
std::optional<std::uint64_t> checkedByteCount(DType dtype, const Shape& shape);
Shape rowMajorStrides(const Shape& shape);
Shape indexOf(std::uint64_t element, const Shape& shape);
std::uint64_t elementAt(const Shape& index, const Shape& shape);

/// "2048 × 5632", or "scalar".
std::string formatShape(const Shape& shape);
/// "[3, 17]".
std::string formatIndex(const Shape& index);

} // namespace wscope
