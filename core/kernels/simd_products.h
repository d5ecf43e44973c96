#pragma once

#include <cstddef>

namespace wscope::simd {

/// The width of a product's right operand, and of its result, is a multiple of this.
constexpr std::size_t productWidth = 16;

/// The left operand of a product. Exchanging the two steps transposes it.
template <typename T>
struct Strided {
    const T* values;
    std::size_t rowStep;
    std::size_t columnStep;
};

struct ProductSize {
    std::size_t rows;  // of the result
    std::size_t depth; // of each sum
    std::size_t width; // of the result
    std::size_t rightStep = width;
    std::size_t outStep = width;
};

/// Adds left × right to `out`. Each sum runs in order, so the width of the processor's vectors does not change it.
void addProduct(Strided<float> left, const float* right, float* out, const ProductSize& size);
void addProduct(Strided<double> left, const double* right, double* out, const ProductSize& size);

} // namespace wscope::simd
