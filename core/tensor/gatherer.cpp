#include "core/tensor/gatherer.h"

#include "core/base/checked.h"
#include "core/base/job.h"
#include "core/base/scratch.h"
#include "core/base/storage_pace.h"
#include "core/kernels/cast.h"

#include <algorithm>

namespace wscope {
namespace {

constexpr std::uint64_t batchBytes = 512 << 10;
/// Reading through a gap of this size costs about as much as another system call. On slow storage, any gap that fits
/// in a batch does.
constexpr std::uint64_t cheapGapBytes = 2048;

} // namespace

std::uint64_t inputSpan(std::span<const CopyAxis> axes)
{
    std::uint64_t span = 1;
    for (const CopyAxis& axis : axes) {
        span += (axis.size - 1) * axis.inStride;
    }
    return span;
}

void Gatherer::gather(std::vector<CopyAxis> axes, std::uint64_t offset, std::byte* out)
{
    const std::size_t outItem = itemSize(m_dtype);
    std::erase_if(axes, [](const CopyAxis& axis) { return axis.size == 1; });
    if (axes.empty() || (axes.size() == 1 && axes[0].inStride == 1 && axes[0].outStride == 1)) {
        readSlabs({offset, inputSpan(axes)}, {1, 0, 0}, out);
    } else if (suitsOneRead(axes)) {
        const Scratch stored(inputSpan(axes) * outItem);
        readSlabs({offset, inputSpan(axes)}, {1, 0, 0}, stored.data());
        copyStrided(axes, outItem, stored.data(), out);
    } else if (hasWideGap(axes) && suitsOneRead(std::span(axes).subspan(1))) {
        gatherSlabs(axes, offset, out);
    } else {
        Job::current().throwIfStopped();
        const CopyAxis outer = axes[0];
        const std::uint64_t half = outer.size / 2;
        axes[0].size = half;
        gather(axes, offset, out);
        axes[0].size = outer.size - half;
        gather(axes, offset + half * outer.inStride, out + half * outer.outStride * outItem);
    }
}

bool Gatherer::hasWideGap(std::span<const CopyAxis> axes) const
{
    const std::uint64_t cheap = isStorageSlow() ? batchBytes : cheapGapBytes;
    return axes[0].inStride > inputSpan(axes.subspan(1)) + cheap / m_item;
}

bool Gatherer::suitsOneRead(std::span<const CopyAxis> axes) const
{
    return axes.empty() ||
           (inputSpan(axes) <= batchBytes / m_item && !hasWideGap(axes) && suitsOneRead(axes.subspan(1)));
}

/// Reads each step of the outer axis by itself, and copies a batch of them at once.
void Gatherer::gatherSlabs(std::vector<CopyAxis> axes, std::uint64_t offset, std::byte* out)
{
    const std::size_t outItem = itemSize(m_dtype);
    const CopyAxis outer = axes[0];
    const std::uint64_t slab = inputSpan(std::span(axes).subspan(1));
    // An odd number of cache lines keeps the slabs out of each other's cache sets.
    const std::uint64_t pitch = (divideRoundingUp(slab * outItem, 64) | 1U) * 64 / outItem;
    const std::uint64_t fitting = batchBytes / outItem / pitch;
    // A multiple of 32 fills whole cache lines of a transposed output.
    const std::uint64_t batch = std::clamp<std::uint64_t>(fitting < 32 ? fitting : fitting / 32 * 32, 1, outer.size);
    const Scratch stored(batch * pitch * outItem);
    for (std::uint64_t first = 0; first < outer.size; first += batch) {
        Job::current().throwIfStopped();
        axes[0] = {std::min(batch, outer.size - first), pitch, outer.outStride};
        readSlabs({offset + first * outer.inStride, slab}, {axes[0].size, outer.inStride, pitch}, stored.data());
        copyStrided(axes, outItem, stored.data(), out + first * outer.outStride * outItem);
    }
}

void Gatherer::readSlabs(ElementRange first, CopyAxis along, std::byte* out)
{
    if (m_dtype == m_base.dtype()) {
        readStored(first, along, out);
        return;
    }
    const std::uint64_t batch = std::clamp<std::uint64_t>(batchBytes / 4 / m_item / first.count, 1, along.size);
    const Scratch stored(batch * first.count * m_item);
    for (std::uint64_t done = 0; done < along.size; done += batch) {
        const std::uint64_t count = std::min(batch, along.size - done);
        readStored({first.first + done * along.inStride, first.count}, {count, along.inStride, first.count},
                   stored.data());
        for (std::uint64_t i = 0; i < count; ++i) {
            m_hasOverflowed |= cast(m_base.dtype(), stored.data() + i * first.count * m_item, m_dtype,
                                    out + (done + i) * along.outStride * itemSize(m_dtype), first.count) > 0;
        }
    }
}

void Gatherer::readStored(ElementRange first, CopyAxis along, std::byte* out) const
{
    if (const std::optional<Extent> place = along.size > 1 ? m_base.extent() : std::nullopt) {
        place->bytes->readRuns({.offset = place->offset + first.first * m_item,
                                .length = first.count * m_item,
                                .count = along.size,
                                .stride = along.inStride * m_item,
                                .outStride = along.outStride * m_item},
                               out);
        return;
    }
    for (std::uint64_t i = 0; i < along.size; ++i) {
        m_base.read({first.first + i * along.inStride, first.count},
                    {out + i * along.outStride * m_item, first.count * m_item});
    }
}

} // namespace wscope
