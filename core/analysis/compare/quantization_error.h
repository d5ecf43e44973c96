#pragma once

#include "core/analysis/compare/comparison.h"

namespace wscope {

/// If a side is quantized, says in `result` whether the pair's error is what that scheme should give.
void judgeQuantization(const Tensor& left, const Tensor& right, PairResult& result, const Job& job);

} // namespace wscope
