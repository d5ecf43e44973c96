#include "core/tensor/shape.h"

#include "core/base/checked.h"
#include "core/base/limits.h"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wscope {

std::uint64_t elementCount(const Shape& shape)
{
    std::uint64_t count = 1;
    for (const std::uint64_t size : shape) {
        count *= size;
    }
    return count;
}

std::optional<std::uint64_t> checkedByteCount(DType dtype, const Shape& shape)
{
    // Leaves room to widen any dtype without another check. An empty tensor's other sizes are bounded too.
    constexpr std::uint64_t mostElements = std::uint64_t{1} << 60U;
    std::optional<std::uint64_t> bound = 1;
    for (const std::uint64_t size : shape) {
        bound = bound ? checkedMultiply(*bound, std::max<std::uint64_t>(size, 1)) : bound;
    }
    if (shape.size() > limits::rank || !bound || *bound >= mostElements ||
        elementCount(shape) % infoOf(dtype).blockElements != 0) {
        return std::nullopt;
    }
    return byteCount(dtype, elementCount(shape));
}

Shape rowMajorStrides(const Shape& shape)
{
    Shape strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        strides[axis - 1] = strides[axis] * std::max<std::uint64_t>(shape[axis], 1);
    }
    return strides;
}

Shape indexOf(std::uint64_t element, const Shape& shape)
{
    Shape index(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0 && shape[axis] != 0;) {
        index[axis] = element % shape[axis];
        element /= shape[axis];
    }
    return index;
}

std::uint64_t elementAt(const Shape& index, const Shape& shape)
{
    std::uint64_t element = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        element = element * shape[axis] + index[axis];
    }
    return element;
}

std::string formatShape(const Shape& shape)
{
    return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, " × "));
}

std::string formatIndex(const Shape& index)
{
    return fmt::format("[{}]", fmt::join(index, ", "));
}

} // namespace wscope
