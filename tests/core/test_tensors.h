#pragma once

#include "tests/core/formats/test_files.h"

/// Tensors and checkpoints made in memory.
namespace wscope::test_tensors {

/// Normally distributed, and the same for the same seed.
std::vector<double> noise(std::size_t count, unsigned seed = 1);
/// `values` cast to the dtype.
SourcePtr sourceOf(DType dtype, Shape shape, const std::vector<double>& values);
SourcePtr noiseSource(DType dtype, const Shape& shape, unsigned seed = 1);
Checkpoint checkpointOf(const std::vector<std::pair<std::string, SourcePtr>>& tensors);
CheckpointPtr shared(Checkpoint checkpoint);
std::vector<std::string> keysOf(const Checkpoint& checkpoint);

} // namespace wscope::test_tensors
