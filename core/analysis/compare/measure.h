#pragma once

#include "core/base/job.h"
#include "core/kernels/difference.h"
#include "core/tensor/tensor_source.h"

namespace wscope {

struct Measured {
    Difference difference;
    /// Where the dtypes differ: that side is exactly the other cast to its dtype, with no overflow.
    bool leftIsCast = true;
    bool rightIsCast = true;

    Measured& operator+=(const Measured& other);
};

/// For plain sources with the same number of elements, on all cores.
Measured measureDifference(const TensorSource& left, const TensorSource& right, const Tolerance& tolerance,
                           const Job& job);

} // namespace wscope
