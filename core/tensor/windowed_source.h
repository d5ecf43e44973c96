#pragma once

#include "core/tensor/tensor_source.h"

namespace wscope {

/// The same plain elements, for a source that is cheap to read only in large runs, such as a transposed one.
/// It reads a window of about `windowBytes` at a time, and each thread keeps the last few that it used.
SourcePtr windowedSource(const SourcePtr& source, std::uint64_t windowBytes);

} // namespace wscope
