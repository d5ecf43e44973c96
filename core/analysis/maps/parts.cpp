#include "core/analysis/maps/parts.h"

#include "core/tensor/reduce.h"

namespace wscope {
namespace {

/// Sums for the parts that one stretch touches.
template <typename Sum>
struct PartSums {
    std::map<std::uint64_t, Sum> byPart;

    PartSums& operator+=(const PartSums& other)
    {
        for (const auto& [part, sum] : other.byPart) {
            byPart[part] += sum;
        }
        return *this;
    }

    /// `measure` takes the place and length, inside the chunk, of a run of elements that all belong to one part.
    template <typename Measure>
    void add(const Shape& shape, const PartLayout& layout, ElementRange chunk, const Measure& measure)
    {
        const std::uint64_t run = layout.length * rowMajorStrides(shape)[layout.axis];
        for (std::uint64_t first = chunk.first; first < chunk.end();) {
            const std::uint64_t count = std::min(run - first % run, chunk.end() - first);
            byPart[first / run % layout.count] += measure(first - chunk.first, count);
            first += count;
        }
    }
};

} // namespace

std::vector<Stats> statsOfParts(const TensorSource& values, const PartLayout& layout, const Job& job)
{
    const auto sums =
        reduceStretches<PartSums<Moments>>(values.elements(), values.readHint(), job, [&](ElementRange stretch) {
            PartSums<Moments> sum;
            forEachChunk(values, stretch, job, [&](ElementRange chunk, const std::byte* data) {
                sum.add(values.shape(), layout, chunk, [&](std::uint64_t offset, std::uint64_t count) {
                    return momentsOf(values.dtype(), data + byteCount(values.dtype(), offset), count);
                });
            });
            return sum;
        });
    std::vector<Stats> parts(layout.count);
    for (const auto& [part, moments] : sums.byPart) {
        parts[part] = statsOf(moments);
    }
    return parts;
}

std::vector<Difference> changesOfParts(const TensorSource& left, const TensorSource& right, const PartLayout& layout,
                                       const Job& job)
{
    const ReadHint hint = combined(left.readHint(), right.readHint());
    const auto sums = reduceStretches<PartSums<Difference>>(left.elements(), hint, job, [&](ElementRange stretch) {
        PartSums<Difference> sum;
        forEachChunkOfBoth(left, right, stretch, job, [&](ElementRange chunk, const std::byte* a, const std::byte* b) {
            sum.add(right.shape(), layout, chunk, [&](std::uint64_t offset, std::uint64_t count) {
                return differenceOf(left.dtype(), a + byteCount(left.dtype(), offset), right.dtype(),
                                    b + byteCount(right.dtype(), offset), count);
            });
        });
        return sum;
    });
    std::vector<Difference> parts(layout.count);
    for (const auto& [part, difference] : sums.byPart) {
        parts[part] = difference;
    }
    return parts;
}

std::string labelOfPart(const PartLayout& layout, std::uint64_t part, std::span<const std::string> vocabulary)
{
    const bool hasText = layout.kind == PartKind::Tokens && part < vocabulary.size() && !vocabulary[part].empty();
    return hasText ? vocabulary[part] : layout.nameOf(part);
}

} // namespace wscope
