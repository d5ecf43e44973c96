#pragma once

#include "core/analysis/statistics/stats.h"
#include "core/base/job.h"
#include "core/conventions/part_layout.h"
#include "core/kernels/difference.h"

namespace wscope {

/// The figures of each head, expert or token row, in order. Each takes one pass.
std::vector<Stats> statsOfParts(const TensorSource& values, const PartLayout& layout, const Job& job);
std::vector<Difference> changesOfParts(const TensorSource& left, const TensorSource& right, const PartLayout& layout,
                                       const Job& job);

/// A token's text if the vocabulary has it, and otherwise the part's name.
std::string labelOfPart(const PartLayout& layout, std::uint64_t part, std::span<const std::string> vocabulary);

} // namespace wscope
