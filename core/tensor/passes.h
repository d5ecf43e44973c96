#pragma once

#include "core/base/job.h"
#include "core/base/thread_pool.h"
#include "core/tensor/tensor_source.h"

#include <functional>

/// How long work walks over tensors. A *stretch* is one thread's share, and a *chunk* fits in its cache.
/// Both depend on the source alone, so results do not depend on the number of threads.
namespace wscope {

constexpr std::uint64_t chunkElements = 1 << 16;

/// What suits both of two sources that are read together.
ReadHint combined(const ReadHint& a, const ReadHint& b);
/// Reading, unless a pass over such a source holds a large tile or a decoder.
Work workOf(const ReadHint& hint);
/// The same for a pass over many. A hint may need a read, so they are asked for side by side.
Work workOf(std::span<const TensorSource* const> sources, const Job& job);
/// The elements to read at once, a multiple of a chunk. It is more while storage is slow.
std::uint64_t elementsPerRead(DType dtype, const ReadHint& hint);
/// At least one, even for no elements.
std::vector<ElementRange> stretchesOf(std::uint64_t elements, const ReadHint& hint);

using ChunkVisitor = std::function<void(ElementRange, const std::byte*)>;
using PairVisitor = std::function<void(ElementRange, const std::byte*, const std::byte*)>;
using DoublesVisitor = std::function<void(std::uint64_t first, std::span<const double>)>;

/// These read plain sources in order on this thread, advance the job's progress, and stop when it is cancelled.
void forEachChunk(const TensorSource& source, ElementRange range, const Job& job, const ChunkVisitor& visit);
void forEachChunkOfBoth(const TensorSource& left, const TensorSource& right, ElementRange range, const Job& job,
                        const PairVisitor& visit);
void forEachChunkAsDoubles(const TensorSource& source, ElementRange range, const Job& job, const DoublesVisitor& visit);

/// Runs `work` on each stretch of a source, on all cores.
void forEachStretch(const TensorSource& source, const Job& job, const std::function<void(ElementRange)>& work);

} // namespace wscope
