#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// A source that computes in more precision than its dtype holds. A cast starts from that, and so rounds only once.
class RoundingSource : public TensorSource {
public:
    using TensorSource::TensorSource;

    /// The same numbers in float32 or float64.
    virtual SourcePtr widened(DType dtype) const = 0;
};

} // namespace wscope
