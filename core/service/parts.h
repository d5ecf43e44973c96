#pragma once

#include "core/service/comparing.h"
#include "core/service/ranking.h"
#include "core/service/snapshot.h"

namespace wscope::service {

/// Nothing if the tensor at this position has no heads, experts or token rows, or cannot be read.
std::optional<PartLayout> partLayoutOf(const Snapshot& snapshot, std::uint32_t position);

/// Each part's label; then its index, L2 norm, std, mean, largest magnitude and share of zeros.
Ranking partsOfTensor(const Snapshot& snapshot, std::uint32_t position, const Job& job);
/// Each part's label; then its index, relative L2, L2 of the difference, largest difference and cosine.
Ranking partsOfPair(const PairValues& pair, const Job& job);
/// The label and tensor of each of the model's most changed parts of one kind; then its index and relative L2.
Ranking leadingParts(const ComparisonState& state, PartKind kind);
/// Each pair's key; then its relative L2, L2 of the difference, largest difference and cosine.
Ranking changesOfPairs(const Comparison& comparison, std::span<const std::uint32_t> pairs);

} // namespace wscope::service
