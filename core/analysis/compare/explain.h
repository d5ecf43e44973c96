#pragma once

#include "core/analysis/compare/comparison.h"

namespace wscope {

/// Looks for the reason why a Changed, Close or Reshaped pair differs, and adds it to `result`.
void explainDifference(const Tensor& left, const Tensor& right, PairResult& result, const Job& job);

} // namespace wscope
