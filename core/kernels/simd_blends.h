#pragma once

#include <cstddef>
#include <span>

namespace wscope::simd {

/// out = Σ weights[k] · inputs[k] / divisor, summed in float64. Returns false unless every result is finite.
bool weightedSum(std::span<const float* const> inputs, const double* weights, double divisor, float* out,
                 std::size_t count);

} // namespace wscope::simd
