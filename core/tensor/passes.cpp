#include "core/tensor/passes.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/base/storage_pace.h"
#include "core/base/thread_pool.h"
#include "core/kernels/cast.h"

#include <algorithm>
#include <optional>

namespace wscope {
namespace {

constexpr std::uint64_t stretchElements = 1 << 22;

std::uint64_t leastPerRead(const ReadHint& hint)
{
    return roundUp(std::max(hint.chunkElements, chunkElements), chunkElements);
}

/// Reads as much at once as the source wants, and hands it out a chunk at a time.
class ChunkReader {
public:
    ChunkReader(const TensorSource& source, ElementRange range, const Job& job)
        : m_source(source), m_job(job), m_end(range.end()), m_hint(source.readHint())
    {
    }

    const std::byte* read(ElementRange chunk)
    {
        m_job.throwIfStopped();
        if (chunk.end() > m_held.end()) {
            m_held = {chunk.first, std::min(elementsPerRead(m_source.dtype(), m_hint), m_end - chunk.first)};
            m_buffer.emplace(byteCount(m_source.dtype(), m_held.count));
            m_source.read(m_held, m_buffer->bytes());
        }
        m_job.advance(byteCount(m_source.dtype(), chunk.count));
        return m_buffer->data() + byteCount(m_source.dtype(), chunk.first - m_held.first);
    }

private:
    const TensorSource& m_source;
    const Job& m_job;
    std::uint64_t m_end;
    ReadHint m_hint;
    std::optional<Scratch> m_buffer;
    ElementRange m_held;
};

ElementRange chunkAt(std::uint64_t first, ElementRange range)
{
    return {first, std::min(chunkElements, range.end() - first)};
}

} // namespace

ReadHint combined(const ReadHint& a, const ReadHint& b)
{
    return {std::max(a.chunkElements, b.chunkElements), a.sequential || b.sequential};
}

Work workOf(const ReadHint& hint)
{
    return hint.sequential || hint.chunkElements * sizeof(float) > slowReadBytes ? Work::Computing : Work::Reading;
}

Work workOf(std::span<const TensorSource* const> sources, const Job& job)
{
    std::vector<const TensorSource*> large;
    std::ranges::copy_if(sources, std::back_inserter(large),
                         [](const TensorSource* source) { return source->elements() > chunkElements; });
    std::atomic<Work> work = Work::Reading;
    const auto ask = [&](std::size_t i) {
        if (workOf(large[i]->readHint()) == Work::Computing) {
            work = Work::Computing;
        }
    };
    parallelFor(large.size(), job, ask, Work::Reading);
    return work;
}

std::uint64_t elementsPerRead(DType dtype, const ReadHint& hint)
{
    const std::uint64_t chunks = isStorageSlow() ? slowReadBytes / byteCount(dtype, chunkElements) : 1;
    return std::max(leastPerRead(hint), chunks * chunkElements);
}

std::vector<ElementRange> stretchesOf(std::uint64_t elements, const ReadHint& hint)
{
    // The bound keeps the list short for a tensor of any size.
    constexpr std::uint64_t mostStretches = 1 << 14;
    const std::uint64_t wanted = hint.sequential ? elements : std::max(stretchElements, elements / mostStretches);
    const std::uint64_t length = roundUp(std::max<std::uint64_t>(wanted, 1), leastPerRead(hint));
    std::vector<ElementRange> stretches;
    for (std::uint64_t first = 0; first == 0 || first < elements; first += length) {
        stretches.push_back({first, std::min(length, elements - first)});
    }
    return stretches;
}

void forEachChunk(const TensorSource& source, ElementRange range, const Job& job, const ChunkVisitor& visit)
{
    ChunkReader reader(source, range, job);
    for (std::uint64_t first = range.first; first < range.end(); first += chunkElements) {
        const ElementRange chunk = chunkAt(first, range);
        visit(chunk, reader.read(chunk));
    }
}

void forEachChunkOfBoth(const TensorSource& left, const TensorSource& right, ElementRange range, const Job& job,
                        const PairVisitor& visit)
{
    ChunkReader other(right, range, job);
    forEachChunk(left, range, job,
                 [&](ElementRange chunk, const std::byte* data) { visit(chunk, data, other.read(chunk)); });
}

void forEachChunkAsDoubles(const TensorSource& source, ElementRange range, const Job& job, const DoublesVisitor& visit)
{
    const Scratch buffer(std::min(range.count, chunkElements) * sizeof(double));
    forEachChunk(source, range, job, [&](ElementRange chunk, const std::byte* data) {
        toDoubles(source.dtype(), data, buffer.as<double>().data(), chunk.count);
        visit(chunk.first, buffer.as<double>().first(chunk.count));
    });
}

void forEachStretch(const TensorSource& source, const Job& job, const std::function<void(ElementRange)>& work)
{
    const std::vector<ElementRange> stretches = stretchesOf(source.elements(), source.readHint());
    parallelFor(stretches.size(), job, [&](std::size_t i) { work(stretches[i]); });
}

} // namespace wscope
