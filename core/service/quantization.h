#pragma once

#include "core/analysis/statistics/code_usage.h"
#include "core/service/values.h"

namespace wscope::service {

/// True for a quantized weight that has codes and scales to show.
bool hasCodes(const Tensor& tensor);

/// These two are for such a weight.
CodeUsage codeUsage(const Tensor& weight, const Job& job);
/// One for each block, laid out as the blocks are, with any global scale applied.
Values scalesOf(const Tensor& weight);

} // namespace wscope::service
