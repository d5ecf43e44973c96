#include "core/tensor/passes.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/base/thread_pool.h"
#include "core/kernels/cast.h"

#include <algorithm>

namespace wscope {
namespace {

constexpr std::uint64_t stretchElements = 1 << 22;

std::uint64_t elementsPerRead(const ReadHint& hint)
{
    return roundUp(std::max(hint.chunkElements, chunkElements), chunkElements);
}

/// Reads as much at once as the source wants, and hands it out a chunk at a time.
class ChunkReader {
public:
    ChunkReader(const TensorSource& source, ElementRange range, const Job& job)
        : m_source(source), m_job(job), m_end(range.end()),
          m_perRead(std::min(range.count, elementsPerRead(source.readHint()))),
          m_buffer(byteCount(source.dtype(), m_perRead))
    {
    }

    const std::byte* read(ElementRange chunk)
    {
        m_job.throwIfStopped();
        if (chunk.end() > m_held.end()) {
            m_held = {chunk.first, std::min(m_perRead, m_end - chunk.first)};
            m_source.read(m_held, m_buffer.bytes().first(byteCount(m_source.dtype(), m_held.count)));
        }
        m_job.advance(byteCount(m_source.dtype(), chunk.count));
        return m_buffer.data() + byteCount(m_source.dtype(), chunk.first - m_held.first);
    }

private:
    const TensorSource& m_source;
    const Job& m_job;
    std::uint64_t m_end;
    std::uint64_t m_perRead;
    Scratch m_buffer;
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

std::vector<ElementRange> stretchesOf(std::uint64_t elements, const ReadHint& hint)
{
    // The bound keeps the list short for a tensor of any size.
    constexpr std::uint64_t mostStretches = 1 << 14;
    const std::uint64_t wanted = hint.sequential ? elements : std::max(stretchElements, elements / mostStretches);
    const std::uint64_t length = roundUp(std::max<std::uint64_t>(wanted, 1), elementsPerRead(hint));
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
