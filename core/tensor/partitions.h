#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// One flat buffer on each rank, all of one dtype, which many tensors share.
struct Partitions {
    explicit Partitions(std::vector<SourcePtr> buffers);

    std::vector<SourcePtr> byRank;
    std::vector<std::uint64_t> starts; // of each buffer when they are joined, and then the total
    std::vector<std::size_t> unreadableRanks;
};

using PartitionsPtr = std::shared_ptr<const Partitions>;

/// The tensor that starts at element `first` of the joined buffers. The caller has checked that it ends inside them.
SourcePtr spanningSource(PartitionsPtr partitions, std::uint64_t first, Shape shape);
/// The tensor made by joining `each` elements at `offset` of every buffer, less the padding at the end.
SourcePtr stripedSource(PartitionsPtr partitions, std::uint64_t offset, std::uint64_t each, Shape shape);

} // namespace wscope
