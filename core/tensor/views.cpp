#include "core/tensor/views.h"

#include "core/base/checked.h"
#include "core/base/job.h"
#include "core/tensor/gatherer.h"

#include <algorithm>
#include <numeric>

namespace wscope {
namespace {

using Axes = std::vector<CopyAxis>;

constexpr std::uint64_t mostHintBytes = 16 << 20;

/// Drops axes of size one and joins neighbours that step as one.
Axes simplifiedAxes(const Shape& shape, const Shape& strides)
{
    const Shape outStrides = rowMajorStrides(shape);
    Axes axes;
    for (std::size_t i = 0; i < shape.size(); ++i) {
        if (shape[i] == 1) {
            continue;
        }
        if (!axes.empty() && checkedMultiply(shape[i], strides[i]) == axes.back().inStride) {
            axes.back() = {axes.back().size * shape[i], strides[i], outStrides[i]};
        } else {
            axes.push_back({shape[i], strides[i], outStrides[i]});
        }
    }
    return axes;
}

class ViewSource final : public DerivedSource {
public:
    ViewSource(const SourcePtr& base, Shape viewShape, std::uint64_t offset, const Shape& strides)
        : DerivedSource(base->dtype(), std::move(viewShape), base), m_offset(offset), m_strides(strides),
          m_axes(simplifiedAxes(shape(), strides)), m_contiguous(isContiguous(shape(), strides))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        if (range.count == 0) {
            return;
        }
        if (m_contiguous) {
            inner()->read({m_offset + range.first, range.count}, out);
            return;
        }
        readAs(dtype(), range, out.data());
    }

    bool isRearranged() const { return !m_contiguous; }

    /// Returns false if a value may not have fitted.
    bool readAs(DType wanted, ElementRange range, std::byte* out) const
    {
        Job::current().throwIfStopped();
        Gatherer gatherer(*inner(), wanted);
        for (std::uint64_t at = range.first; at < range.end();) {
            at += readBox(gatherer, at, range.end() - at, out + byteCount(wanted, at - range.first));
        }
        return !gatherer.hasOverflowed();
    }

    ReadHint readHint() const override
    {
        ReadHint hint = inner()->readHint();
        const auto alongInput = std::ranges::find(m_axes, 1, &CopyAxis::inStride);
        if (alongInput != m_axes.end() && alongInput->outStride > 1) {
            // Enough rows that each stored run fills a few pages. A stream is decoded anew for each chunk.
            const std::uint64_t most = mostHintBytes / itemSize(dtype());
            const std::uint64_t rows = std::min<std::uint64_t>(alongInput->size, 8192 / itemSize(dtype()));
            const std::uint64_t wanted = hint.sequential ? most : std::min(rows * alongInput->outStride, most);
            hint.chunkElements = std::max(hint.chunkElements, std::min(wanted, elements()));
        }
        return hint;
    }

    std::optional<Extent> extent() const override
    {
        std::optional<Extent> place = m_contiguous ? inner()->extent() : std::nullopt;
        if (place) {
            place->offset += byteCount(dtype(), m_offset);
        }
        return place;
    }

    /// Parts of a base that has several do not map onto the view, so they are given without positions.
    std::vector<Placement> placements() const override
    {
        std::vector<Placement> all = inner()->placements();
        for (Placement& placement : all) {
            placement.flat.reset();
            placement.offsets = all.size() == 1 ? Shape(shape().size()) : Shape();
            placement.sizes = all.size() == 1 ? shape() : Shape();
        }
        if (all.size() == 1 && inner()->extent()) {
            all.front().fileOffset += byteCount(dtype(), m_offset);
            all.front().bytes = elements() == 0 ? 0 : byteCount(dtype(), inputSpan(m_axes));
        }
        return all;
    }

    /// A view of this one as a view of its base, if it only slices and reorders the axes; otherwise null.
    /// Stacked views would each read through the gaps of the next, at a cost that multiplies.
    SourcePtr folded(const Shape& viewShape, std::uint64_t offset, const Shape& strides) const
    {
        const Shape ownStrides = rowMajorStrides(shape());
        const Shape corner = indexOf(offset, shape());
        std::vector<bool> taken(shape().size());
        Shape baseStrides(viewShape.size(), 1);
        for (std::size_t i = 0; i < viewShape.size(); ++i) {
            if (viewShape[i] == 1) {
                continue;
            }
            const auto axis = static_cast<std::size_t>(std::ranges::find(ownStrides, strides[i]) - ownStrides.begin());
            if (axis == taken.size() || taken[axis] || viewShape[i] > shape()[axis] - corner[axis]) {
                return nullptr;
            }
            taken[axis] = true;
            baseStrides[i] = m_strides[axis];
        }
        return viewSource(inner(), viewShape,
                          std::inner_product(corner.begin(), corner.end(), m_strides.begin(), m_offset), baseStrides);
    }

private:
    /// Reads the largest box that starts at element `at` and has at most `most` elements, and returns its size.
    std::uint64_t readBox(Gatherer& gatherer, std::uint64_t at, std::uint64_t most, std::byte* out) const
    {
        Axes box;
        std::uint64_t offset = m_offset;
        for (const CopyAxis& axis : m_axes) {
            const std::uint64_t index = at / axis.outStride % axis.size;
            offset += index * axis.inStride;
            if (!box.empty()) {
                box.push_back(axis);
            } else if (at % axis.outStride == 0 && axis.outStride <= most) {
                box.push_back({std::min(axis.size - index, most / axis.outStride), axis.inStride, axis.outStride});
            }
        }
        const std::uint64_t count = box[0].size * box[0].outStride;
        std::ranges::sort(box, std::greater(), &CopyAxis::inStride);
        gatherer.gather(std::move(box), offset, out);
        return count;
    }

    std::uint64_t m_offset;
    Shape m_strides;
    Axes m_axes;
    bool m_contiguous;
};

} // namespace

SourcePtr viewSource(SourcePtr base, Shape shape, std::uint64_t offset, const Shape& strides)
{
    if (offset == 0 && shape == base->shape() && isContiguous(shape, strides)) {
        return base;
    }
    const auto* view = elementCount(shape) > 0 ? dynamic_cast<const ViewSource*>(base.get()) : nullptr;
    if (SourcePtr folded = view != nullptr ? view->folded(shape, offset, strides) : nullptr) {
        return folded;
    }
    return std::make_shared<ViewSource>(base, std::move(shape), offset, strides);
}

bool castWhileGathering(const TensorSource& source, ElementRange range, DType dtype, std::byte* out)
{
    const auto* view = dynamic_cast<const ViewSource*>(&source);
    return view != nullptr && view->isRearranged() && view->readAs(dtype, range, out);
}

std::optional<std::uint64_t> viewEnd(const Shape& shape, std::uint64_t offset, const Shape& strides)
{
    if (elementCount(shape) == 0) {
        return 0;
    }
    std::optional<std::uint64_t> end = checkedAdd(offset, 1);
    for (std::size_t i = 0; i < shape.size() && end; ++i) {
        const std::optional<std::uint64_t> reach = checkedMultiply(shape[i] - 1, strides[i]);
        end = reach ? checkedAdd(*end, *reach) : reach;
    }
    return end;
}

bool isContiguous(const Shape& shape, const Shape& strides)
{
    std::uint64_t expected = 1;
    for (std::size_t i = shape.size(); i-- > 0; expected *= shape[i]) {
        if (shape[i] != 1 && strides[i] != expected) {
            return elementCount(shape) == 0;
        }
    }
    return true;
}

Shape columnMajorStrides(const Shape& shape)
{
    Shape strides = rowMajorStrides(Shape(shape.rbegin(), shape.rend()));
    std::ranges::reverse(strides);
    return strides;
}

} // namespace wscope
