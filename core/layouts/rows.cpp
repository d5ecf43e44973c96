#include "core/layouts/rows.h"

#include "core/kernels/difference.h"
#include "core/tensor/boxes.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/reduce.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace wscope::layouts {
namespace {

std::uint64_t rowLength(const SourcePtr& source)
{
    return rowMajorStrides(source->shape()).front();
}

SourcePtr withRows(const SourcePtr& view, Shape shape, std::uint64_t rows)
{
    shape.front() = rows;
    return reinterpretSource(view, view->dtype(), std::move(shape));
}

} // namespace

SourcePtr itemOf(const SourcePtr& stack, std::uint64_t index)
{
    const Shape shape(stack->shape().begin() + 1, stack->shape().end());
    return viewSource(stack, shape, index * rowLength(stack), rowMajorStrides(shape));
}

SourcePtr rowRange(const SourcePtr& source, std::uint64_t first, std::uint64_t count)
{
    Shape shape = source->shape();
    if (std::exchange(shape.front(), count) == count) {
        return source;
    }
    return viewSource(source, shape, first * rowLength(source), rowMajorStrides(shape));
}

SourcePtr rowsOfEachGroup(const SourcePtr& source, std::uint64_t groups, std::uint64_t first, std::uint64_t count)
{
    const std::uint64_t length = rowLength(source);
    return withRows(viewSource(source, {groups, count * length}, first * length, {source->elements() / groups, 1}),
                    source->shape(), groups * count);
}

SourcePtr pairsToHalves(const SourcePtr& source, std::uint64_t headSize)
{
    const std::uint64_t length = rowLength(source);
    const std::uint64_t rows = source->shape().front();
    return withRows(
        viewSource(source, {rows / headSize, 2, headSize / 2, length}, 0, {headSize * length, length, 2 * length, 1}),
        source->shape(), rows);
}

SourcePtr swapBlocks(const SourcePtr& source, std::size_t axis, std::uint64_t outer, std::uint64_t inner)
{
    const std::uint64_t run = source->shape()[axis] * rowMajorStrides(source->shape())[axis];
    const std::uint64_t block = run / outer / inner;
    const SourcePtr view =
        viewSource(source, {source->elements() / run, inner, outer, block}, 0, {run, block, inner * block, 1});
    return reinterpretSource(view, view->dtype(), source->shape());
}

SourcePtr concatenated(std::span<const SourcePtr> pieces, std::size_t axis, const std::string& where,
                       std::string_view key)
{
    if (pieces.size() == 1) {
        return pieces.front();
    }
    Shape shape = pieces.front()->shape();
    shape[axis] = 0;
    std::vector<Box> boxes;
    for (const SourcePtr& piece : pieces) {
        boxes.push_back({Shape(shape.size()), piece});
        boxes.back().offsets[axis] = shape[axis];
        shape[axis] += axis < piece->shape().size() ? piece->shape()[axis] : 0;
    }
    return boxesSource(pieces.front()->dtype(), std::move(shape), std::move(boxes), where, key);
}

bool holdSameValues(const SourcePtr& a, const SourcePtr& b, const Job& job)
{
    if (a == b || a->shape() != b->shape()) {
        return a == b;
    }
    const auto changedIn = [&](ElementRange stretch) {
        std::uint64_t changed = 0;
        forEachChunkOfBoth(
            *a, *b, stretch, job, [&](ElementRange chunk, const std::byte* left, const std::byte* right) {
                if (a->dtype() != b->dtype() || std::memcmp(left, right, byteCount(a->dtype(), chunk.count)) != 0) {
                    changed += differenceOf(a->dtype(), left, b->dtype(), right, chunk.count).changed;
                }
            });
        return changed;
    };
    return reduceStretches<std::uint64_t>(a->elements(), combined(a->readHint(), b->readHint()), job, changedIn) == 0;
}

bool isAllZeros(const SourcePtr& source, const Job& job)
{
    bool isZero = true;
    forEachChunkAsDoubles(*source, {0, source->elements()}, job, [&](std::uint64_t, std::span<const double> values) {
        isZero = isZero && std::ranges::all_of(values, [](double value) { return value == 0; });
    });
    return isZero;
}

} // namespace wscope::layouts
