#pragma once

#include "core/checkpoint/checkpoint.h"

#include <functional>

/// Changes which slices weights have along one axis, such as a token's row or an expert's.
namespace wscope::operations {

/// The slices at `indices`, in that order. Each slice must fill whole blocks of the dtype.
SourcePtr gatheredSource(const SourcePtr& source, std::size_t axis, std::vector<std::uint64_t> indices);

/// `source` lengthened to `size` with the mean of its slices. Any axes before `axis` have length 1.
SourcePtr meanPaddedSource(const SourcePtr& source, std::size_t axis, std::uint64_t size);

using AxisChooser = std::function<std::optional<std::size_t>(const Tensor& weight)>;
using SliceEdit = std::function<SourcePtr(const Tensor& tensor, std::size_t axis, bool isMoment)>;

/// Edits each weight that `axisOf` gives an axis for, with its master weight and its moments. Returns how many.
std::size_t editSlices(Checkpoint& checkpoint, const AxisChooser& axisOf, const SliceEdit& edited);

} // namespace wscope::operations
