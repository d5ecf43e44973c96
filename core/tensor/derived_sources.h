#pragma once

#include "core/kernels/cast.h"
#include "core/tensor/tensor_source.h"

namespace wscope {

/// Between plain dtypes. Returns `source` itself if it already has that dtype.
SourcePtr castSource(SourcePtr source, DType dtype, OnOverflow onOverflow = OnOverflow::Allow);
/// The same bytes under another shape or dtype. The sizes must agree.
SourcePtr reinterpretSource(SourcePtr source, DType dtype, Shape shape);
/// The dtype of each half of a complex one.
DType complexPartOf(DType complex);

} // namespace wscope
