#include "core/kernels/simd_products.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/simd_products.cpp"
#include <hwy/foreach_target.h> // NOLINT(misc-header-include-cycle): Highway includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wscope::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t tileRows = 8;

template <typename Tag, typename T>
HWY_INLINE void addTo(Tag tag, hn::Vec<Tag> sum, T* out)
{
    hn::StoreU(hn::Add(sum, hn::LoadU(tag, out)), tag, out);
}

/// Eight sums at once keep two multipliers busy. They have names because some targets allow no array of vectors.
template <typename Tag, typename T>
HWY_INLINE void addTile(Tag tag, Strided<T> left, const T* right, T* out, const ProductSize& size)
{
    auto s0 = hn::Zero(tag);
    auto s1 = s0;
    auto s2 = s0;
    auto s3 = s0;
    auto s4 = s0;
    auto s5 = s0;
    auto s6 = s0;
    auto s7 = s0;
    for (std::size_t k = 0; k < size.depth; ++k) {
        const auto factor = hn::LoadU(tag, right + k * size.rightStep);
        const T* column = left.values + k * left.columnStep;
        s0 = hn::MulAdd(hn::Set(tag, column[0]), factor, s0);
        s1 = hn::MulAdd(hn::Set(tag, column[left.rowStep]), factor, s1);
        s2 = hn::MulAdd(hn::Set(tag, column[2 * left.rowStep]), factor, s2);
        s3 = hn::MulAdd(hn::Set(tag, column[3 * left.rowStep]), factor, s3);
        s4 = hn::MulAdd(hn::Set(tag, column[4 * left.rowStep]), factor, s4);
        s5 = hn::MulAdd(hn::Set(tag, column[5 * left.rowStep]), factor, s5);
        s6 = hn::MulAdd(hn::Set(tag, column[6 * left.rowStep]), factor, s6);
        s7 = hn::MulAdd(hn::Set(tag, column[7 * left.rowStep]), factor, s7);
    }
    addTo(tag, s0, out);
    addTo(tag, s1, out + size.outStep);
    addTo(tag, s2, out + 2 * size.outStep);
    addTo(tag, s3, out + 3 * size.outStep);
    addTo(tag, s4, out + 4 * size.outStep);
    addTo(tag, s5, out + 5 * size.outStep);
    addTo(tag, s6, out + 6 * size.outStep);
    addTo(tag, s7, out + 7 * size.outStep);
}

template <typename Tag, typename T>
HWY_INLINE void addRow(Tag tag, Strided<T> left, const T* right, T* out, const ProductSize& size)
{
    auto sum = hn::Zero(tag);
    for (std::size_t k = 0; k < size.depth; ++k) {
        const auto factor = hn::LoadU(tag, right + k * size.rightStep);
        sum = hn::MulAdd(hn::Set(tag, left.values[k * left.columnStep]), factor, sum);
    }
    addTo(tag, sum, out);
}

template <typename T>
HWY_INLINE void addAll(Strided<T> left, const T* right, T* out, const ProductSize& size)
{
    const hn::CappedTag<T, productWidth> tag;
    for (std::size_t row = 0; row < size.rows;) {
        const bool isWholeTile = row + tileRows <= size.rows;
        const Strided<T> rows{left.values + row * left.rowStep, left.rowStep, left.columnStep};
        for (std::size_t column = 0; column < size.width; column += hn::Lanes(tag)) {
            T* target = out + row * size.outStep + column;
            if (isWholeTile) {
                addTile(tag, rows, right + column, target, size);
            } else {
                addRow(tag, rows, right + column, target, size);
            }
        }
        row += isWholeTile ? tileRows : 1;
    }
}

void floatProduct(Strided<float> left, const float* right, float* out, const ProductSize& size)
{
    addAll(left, right, out, size);
}

void doubleProduct(Strided<double> left, const double* right, double* out, const ProductSize& size)
{
    addAll(left, right, out, size);
}

} // namespace
} // namespace wscope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wscope::simd {

HWY_EXPORT(floatProduct);
HWY_EXPORT(doubleProduct);

void addProduct(Strided<float> left, const float* right, float* out, const ProductSize& size)
{
    HWY_DYNAMIC_DISPATCH(floatProduct)(left, right, out, size);
}

void addProduct(Strided<double> left, const double* right, double* out, const ProductSize& size)
{
    HWY_DYNAMIC_DISPATCH(doubleProduct)(left, right, out, size);
}

} // namespace wscope::simd
#endif
