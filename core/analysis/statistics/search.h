#pragma once

#include "core/base/job.h"
#include "core/tensor/tensor_source.h"

namespace wscope {

enum class Sought { NaN, Inf, NotFinite, Negative, Minimum, Maximum, LargestMagnitude };

/// The first such element at or after `from`, going on from the start if need be. Extremes are of finite values.
std::optional<std::uint64_t> findElement(const SourcePtr& values, Sought sought, std::uint64_t from = 0,
                                         const Job& job = {});

} // namespace wscope
