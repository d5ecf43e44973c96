#include "core/tensor/boxes.h"

#include "core/base/checked.h"
#include "core/base/numbers.h"
#include "core/base/scratch.h"
#include "core/base/text.h"

#include <algorithm>
#include <fmt/format.h>
#include <queue>

namespace wscope {
namespace {

bool liesInside(const Box& box, const Shape& shape)
{
    const Shape& sizes = box.source->shape();
    bool inside = sizes.size() == shape.size() && box.offsets.size() == shape.size();
    for (std::size_t i = 0; inside && i < shape.size(); ++i) {
        inside = sizes[i] <= shape[i] && box.offsets[i] <= shape[i] - sizes[i];
    }
    return inside;
}

constexpr std::uint64_t prime = (std::uint64_t{1} << 61U) - 1;

std::uint64_t scrambled(std::size_t axis, std::uint64_t position)
{
    std::uint64_t x = position + 0x9E3779B97F4A7C15U * (axis + 1);
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
    return (x ^ (x >> 31U)) % prime;
}

/// A box's volume after each axis has been warped at random. Boxes tile a tensor exactly when their warped volumes
/// add up to its own, bar a chance of about 2^-55, which spares comparing every pair.
std::uint64_t warpedVolume(const Shape& offsets, const Shape& sizes)
{
    __extension__ using Wide = unsigned __int128;
    std::uint64_t volume = 1;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        const std::uint64_t side = scrambled(i, offsets[i] + sizes[i]) + prime - scrambled(i, offsets[i]);
        volume = static_cast<std::uint64_t>(Wide{volume} * side % prime);
    }
    return volume;
}

std::optional<std::string> tilingFault(const std::vector<Box>& boxes, DType dtype, const Shape& shape)
{
    std::uint64_t covered = 0;
    std::uint64_t warped = 0;
    for (const Box& box : boxes) {
        if (box.source->dtype() != dtype || !liesInside(box, shape)) {
            return fmt::format("has a {} piece of {} at {}, which does not fit {} {}", nameOf(box.source->dtype()),
                               formatShape(box.source->shape()), formatIndex(box.offsets), nameOf(dtype),
                               formatShape(shape));
        }
        covered = checkedAdd(covered, box.source->elements()).value_or(UINT64_MAX);
        warped = (warped + warpedVolume(box.offsets, box.source->shape())) % prime;
    }
    if (covered < elementCount(shape)) {
        return fmt::format("has a gap: its pieces hold {} of {}", formatInteger(covered),
                           countOf(elementCount(shape), "element"));
    }
    if (covered > elementCount(shape) || warped != warpedVolume(Shape(shape.size()), shape)) {
        return "has pieces that overlap";
    }
    return std::nullopt;
}

void dropEmptyAndReplicas(std::vector<Box>& boxes)
{
    std::erase_if(boxes, [](const Box& box) { return box.source->elements() == 0; });
    std::ranges::stable_sort(boxes, [](const Box& a, const Box& b) {
        return a.offsets != b.offsets ? a.offsets < b.offsets
                                      : a.source->problem() == nullptr && b.source->problem() != nullptr;
    });
    const auto replicas = std::ranges::unique(boxes, [](const Box& a, const Box& b) {
        return a.offsets == b.offsets && a.source->shape() == b.source->shape();
    });
    boxes.erase(replicas.begin(), replicas.end());
}

/// The part of a row-major range that falls in a box is a row-major range of that box, so each costs one read.
class BoxesSource final : public TensorSource {
public:
    BoxesSource(DType dtype, Shape wholeShape, std::vector<Box> boxes)
        : TensorSource(dtype, std::move(wholeShape)), m_boxes(std::move(boxes))
    {
        std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> unfinished;
        m_reach.reserve(m_boxes.size());
        for (const Box& box : m_boxes) {
            const std::uint64_t end = positionOf(box, box.source->elements() - 1) + 1;
            m_reach.push_back(m_reach.empty() ? end : std::max(end, m_reach.back()));
            while (!unfinished.empty() && unfinished.top() <= positionOf(box, 0)) {
                unfinished.pop();
            }
            unfinished.push(end);
            m_sideBySide = std::max(m_sideBySide, unfinished.size());
            m_problem = m_problem != nullptr ? m_problem : box.source->problem();
        }
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        std::size_t i = std::ranges::upper_bound(m_reach, range.first) - m_reach.begin();
        for (; i < m_boxes.size() && positionOf(m_boxes[i], 0) < range.end(); ++i) {
            readBox(m_boxes[i], range, out);
        }
    }

    const Error* problem() const override { return m_problem; }

    ReadHint readHint() const override
    {
        ReadHint hint = m_boxes.front().source->readHint();
        if (m_sideBySide > 1) {
            const std::uint64_t each = std::max<std::uint64_t>(hint.chunkElements, (32 << 10) / itemSize(dtype()));
            hint.chunkElements = std::min({each * m_sideBySide, (16 << 20) / itemSize(dtype()), elements()});
        }
        return hint;
    }

    std::optional<Extent> extent() const override
    {
        return m_boxes.size() == 1 ? m_boxes.front().source->extent() : std::nullopt;
    }

    std::vector<Placement> placements() const override
    {
        std::vector<Placement> all;
        for (const Box& box : m_boxes) {
            for (Placement& placement : box.source->placements()) {
                placement.rank = box.rank;
                placement.offsets = box.offsets;
                placement.sizes = box.source->shape();
                all.push_back(std::move(placement));
            }
        }
        return all;
    }

private:
    /// Where an element of a box lies in the whole.
    std::uint64_t positionOf(const Box& box, std::uint64_t element) const
    {
        const Shape& sizes = box.source->shape();
        std::uint64_t position = 0;
        std::uint64_t stride = 1;
        for (std::size_t axis = sizes.size(); axis-- > 0; stride *= shape()[axis]) {
            position += (box.offsets[axis] + element % sizes[axis]) * stride;
            element /= sizes[axis];
        }
        return position;
    }

    /// How many elements of a box come before a position in the whole.
    std::uint64_t countBefore(const Box& box, std::uint64_t position) const
    {
        const Shape& sizes = box.source->shape();
        std::uint64_t count = 0;
        std::uint64_t volume = 1;
        for (std::size_t axis = sizes.size(); axis-- > 0; volume *= sizes[axis]) {
            const std::uint64_t index = position % shape()[axis];
            position /= shape()[axis];
            const std::uint64_t inside = std::clamp(index, box.offsets[axis], box.offsets[axis] + sizes[axis]);
            count = (inside - box.offsets[axis]) * volume +
                    (index == inside && index < box.offsets[axis] + sizes[axis] ? count : 0);
        }
        return position > 0 ? volume : count;
    }

    /// How many of a box's elements are neighbours in the whole too.
    std::uint64_t runLength(const Box& box) const
    {
        std::uint64_t length = 1;
        for (std::size_t axis = shape().size(); axis-- > 0;) {
            length *= box.source->shape()[axis];
            if (box.source->shape()[axis] != shape()[axis]) {
                break;
            }
        }
        return length;
    }

    void readBox(const Box& box, ElementRange range, std::span<std::byte> out) const
    {
        const std::size_t item = itemSize(dtype());
        const std::uint64_t first = countBefore(box, range.first);
        const std::uint64_t end = countBefore(box, range.end());
        const std::uint64_t run = runLength(box);
        const auto target = [&](std::uint64_t at) { return out.data() + (positionOf(box, at) - range.first) * item; };
        if (first == end) {
            return;
        }
        if (first / run == (end - 1) / run) {
            box.source->read({first, end - first}, {target(first), (end - first) * item});
            return;
        }
        const Scratch stored((end - first) * item);
        box.source->read({first, end - first}, stored.bytes());
        for (std::uint64_t at = first; at < end;) {
            const std::uint64_t count = std::min(run - at % run, end - at);
            std::copy_n(stored.data() + (at - first) * item, count * item, target(at));
            at += count;
        }
    }

    std::vector<Box> m_boxes;           // in order of their first elements
    std::vector<std::uint64_t> m_reach; // the farthest end among the boxes so far
    std::size_t m_sideBySide = 1;
    const Error* m_problem = nullptr;
};

} // namespace

SourcePtr boxesSource(DType dtype, Shape shape, std::vector<Box> boxes, const std::string& where, std::string_view key)
{
    if (elementCount(shape) == 0) {
        return denseSource(dtype, std::move(shape), bytesInMemory(where, {}));
    }
    dropEmptyAndReplicas(boxes);
    if (const std::optional<std::string> fault = tilingFault(boxes, dtype, shape)) {
        return unreadableSource(dtype, std::move(shape),
                                {ErrorKind::Malformed, where, fmt::format("'{}' {}", printable(key), *fault),
                                 "copy the files of every rank, all from the same save"});
    }
    if (infoOf(dtype).blockElements != 1 || itemSize(dtype) == 0) {
        return unreadableSource(dtype, std::move(shape),
                                {ErrorKind::Unsupported, where,
                                 fmt::format("pieces of {} cannot be joined", nameOf(dtype)),
                                 "consolidate the checkpoint with the program that wrote it"});
    }
    return std::make_shared<BoxesSource>(dtype, std::move(shape), std::move(boxes));
}

} // namespace wscope
