#pragma once

#include "core/export/plan/plan.h"
#include "core/kernels/difference.h"

#include <functional>

namespace wscope {

/// How the written values differ from the source's; adding two gives the total.
struct CastLoss {
    std::uint64_t overflows = 0;
    std::uint64_t flushedToZero = 0;
    Difference rounding; // over the values that fit: see largestFinite and relativeL2()

    CastLoss& operator+=(const CastLoss& other);
};

/// Measures each tensor of the plan that is cast. `onResult` takes a position in plan.tensors, and comes from
/// worker threads in no fixed order. To shade a histogram, see rangeOf in kernels/cast.h.
void measureCastLoss(const ExportPlan& plan, const Job& job,
                     const std::function<void(std::size_t, const CastLoss&)>& onResult);

} // namespace wscope
