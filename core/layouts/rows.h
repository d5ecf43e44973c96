#pragma once

#include "core/base/job.h"
#include "core/tensor/tensor_source.h"

/// The moves that layouts are made of. A row is a slice along the first axis, so a bias has rows too.
/// The caller has checked that the sizes fit.
namespace wscope::layouts {

/// One item of a stack, without that axis.
SourcePtr itemOf(const SourcePtr& stack, std::uint64_t index);

SourcePtr rowRange(const SourcePtr& source, std::uint64_t first, std::uint64_t count);

/// The same range of rows from each of `groups` equal runs.
SourcePtr rowsOfEachGroup(const SourcePtr& source, std::uint64_t groups, std::uint64_t first, std::uint64_t count);

/// Within each head, the even rows and then the odd ones.
SourcePtr pairsToHalves(const SourcePtr& source, std::uint64_t headSize);

/// Takes an axis as `outer` runs of `inner` blocks, and gives it as `inner` runs of `outer` blocks.
SourcePtr swapBlocks(const SourcePtr& source, std::size_t axis, std::uint64_t outer, std::uint64_t inner);

/// Along an axis. Pieces that do not fit give a source with a problem, which names `where` and `key`.
SourcePtr concatenated(std::span<const SourcePtr> pieces, std::size_t axis, const std::string& where,
                       std::string_view key);

/// Of plain sources. NaN equals NaN.
bool holdSameValues(const SourcePtr& a, const SourcePtr& b, const Job& job);
bool isAllZeros(const SourcePtr& source, const Job& job);

} // namespace wscope::layouts
