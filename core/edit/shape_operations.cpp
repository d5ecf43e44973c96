#include "core/base/numbers.h"
#include "core/edit/edited_sources.h"
#include "core/edit/operations.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/views.h"
#include "core/training/parameters.h"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wscope::operations {
namespace {

const Tensor& movableTensor(Checkpoint& checkpoint, const Arguments& arguments)
{
    const Tensor& tensor = tensorAt(checkpoint, arguments.text("key"));
    if (infoOf(tensor.dtype()).kind != DTypeKind::Complex) {
        requirePlain(tensor);
    }
    return tensor;
}

std::size_t axisOf(const Tensor& tensor, const Arguments& arguments, std::string_view name)
{
    const std::uint64_t axis = arguments.size(name);
    if (axis >= tensor.shape().size()) {
        refuse(fmt::format("'{}' has shape {}, and so no axis {}", tensor.key, formatIndex(tensor.shape()), axis),
               "axes count from 0");
    }
    return axis;
}

/// A parameter's master weight and moments must keep its shape, so they are rearranged with it.
void rearrange(Checkpoint& checkpoint, const Tensor& tensor,
               const std::function<SourcePtr(const SourcePtr&, bool isMoment)>& edited)
{
    const auto position = static_cast<std::size_t>(&tensor - checkpoint.tensors.data());
    const ParameterLinks links = linkParameters(checkpoint);
    // An edit that repairs a weight brings it back to the shape of its moments.
    const auto isAlreadyRight = [&](const Tensor& moment) {
        return moment.elements() == tensor.elements() && moment.shape() == edited(tensor.stored, false)->shape();
    };
    std::vector<std::size_t> tensors{position};
    for (std::size_t i = 0; i < checkpoint.tensors.size() && links.parts[position] != Part::Moment; ++i) {
        const Tensor& other = checkpoint.tensors[i];
        if (!links.parameterOf[i] || links.parameterOf[i] != links.parameterOf[position] ||
            links.parts[i] == Part::Other) {
            continue;
        }
        if (other.shape() == tensor.shape() && other.stored == other.values) {
            tensors.push_back(i);
        } else if (links.parts[i] == Part::Moment && !isAlreadyRight(other)) {
            refuse(fmt::format("the optimizer's '{}' is not of the shape of '{}', and cannot follow it", other.key,
                               tensor.key),
                   "delete that parameter's optimizer state first");
        }
    }
    replaceSources(checkpoint, tensors, [&](const Tensor& each) {
        return edited(each.stored,
                      &each != &tensor &&
                          links.parts[static_cast<std::size_t>(&each - checkpoint.tensors.data())] == Part::Moment);
    });
}

} // namespace

void transpose(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const Tensor& tensor = movableTensor(checkpoint, arguments);
    const std::size_t a = axisOf(tensor, arguments, "axis");
    const std::size_t b = axisOf(tensor, arguments, "with_axis");
    if (a == b) {
        return;
    }
    Shape shape = tensor.shape();
    Shape strides = rowMajorStrides(shape);
    std::swap(shape[a], shape[b]);
    std::swap(strides[a], strides[b]);
    rearrange(checkpoint, tensor, [&](const SourcePtr& source, bool) { return viewSource(source, shape, 0, strides); });
}

void reshape(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const Tensor& tensor = movableTensor(checkpoint, arguments);
    const std::vector<std::int64_t> sizes = arguments.integers("shape");
    Shape shape(sizes.begin(), sizes.end());
    if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
        std::uint64_t& size = shape[static_cast<std::size_t>(open - sizes.begin())];
        size = 1;
        size = tensor.elements() / std::max<std::uint64_t>(elementCount(shape), 1);
    }
    if (checkedByteCount(tensor.dtype(), shape) != tensor.bytes()) {
        refuse(fmt::format("the {} of '{}' do not fill the shape [{}]", countOf(tensor.elements(), "element"),
                           tensor.key, fmt::join(sizes, ", ")),
               "give sizes with that product; one may be -1");
    }
    rearrange(checkpoint, tensor,
              [&](const SourcePtr& source, bool) { return reinterpretSource(source, source->dtype(), shape); });
}

void slice(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const Tensor& tensor = movableTensor(checkpoint, arguments);
    const std::size_t axis = axisOf(tensor, arguments, "axis");
    const std::uint64_t start = arguments.size("start");
    const std::uint64_t stop = arguments.size("stop");
    Shape shape = tensor.shape();
    if (start > stop || stop > shape[axis]) {
        refuse(fmt::format("{}:{} is not inside axis {} of '{}', which has length {}", start, stop, axis, tensor.key,
                           shape[axis]));
    }
    if (stop - start == shape[axis]) {
        return;
    }
    const Shape strides = rowMajorStrides(shape);
    shape[axis] = stop - start;
    const std::uint64_t offset = elementCount(shape) == 0 ? 0 : start * strides[axis];
    rearrange(checkpoint, tensor,
              [&](const SourcePtr& source, bool) { return viewSource(source, shape, offset, strides); });
}

void pad(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const Tensor& tensor = tensorAt(checkpoint, arguments.text("key"));
    requirePlain(tensor);
    const std::size_t axis = axisOf(tensor, arguments, "axis");
    Shape shape = tensor.shape();
    shape[axis] = arguments.size("size");
    if (shape[axis] < tensor.shape()[axis]) {
        refuse(fmt::format("axis {} of '{}' already has length {}", axis, tensor.key, tensor.shape()[axis]),
               "slice it to make it shorter");
    }
    if (!checkedByteCount(tensor.dtype(), shape)) {
        refuse(fmt::format("a tensor of shape {} is too large", formatIndex(shape)));
    }
    if (shape == tensor.shape()) {
        return;
    }
    const std::string value = formatExact(arguments.optionalNumber("value").value_or(0));
    rearrange(checkpoint, tensor, [&](const SourcePtr& source, bool isMoment) {
        return paddedSource(source, axis, shape[axis], elementOf(source->dtype(), isMoment ? "0" : value));
    });
}

} // namespace wscope::operations
