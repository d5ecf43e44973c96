#include "core/kernels/simd_quick_sums.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/simd_quick_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wscope::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Words = hn::Rebind<std::uint32_t, Floats>;
using Doubles = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Floats>;
using Sum = hn::Vec<Doubles>;

/// Two vectors of values, in any order. A word holds two bfloat16 values, so a shift and a mask widen them.
template <bool IsBFloat16>
HWY_INLINE void load(const std::byte* values, std::size_t at, Vector& a, Vector& b)
{
    if constexpr (IsBFloat16) {
        const auto words = hn::LoadU(Words(), reinterpret_cast<const std::uint32_t*>(values + 2 * at));
        a = hn::BitCast(Floats(), hn::ShiftLeft<16>(words));
        b = hn::BitCast(Floats(), hn::And(words, hn::Set(Words(), 0xFFFF0000U)));
    } else {
        a = hn::LoadU(Floats(), reinterpret_cast<const float*>(values) + at);
        b = hn::LoadU(Floats(), reinterpret_cast<const float*>(values) + at + hn::Lanes(Floats()));
    }
}

HWY_INLINE Sum widened(Vector values)
{
#if HWY_TARGET == HWY_SCALAR
    return hn::PromoteTo(Doubles(), values);
#else
    const hn::Half<Floats> half;
    return hn::Add(hn::PromoteTo(Doubles(), hn::LowerHalf(half, values)),
                   hn::PromoteTo(Doubles(), hn::UpperHalf(half, values)));
#endif
}

HWY_INLINE double total(Sum sum)
{
    return hn::GetLane(hn::SumOfLanes(Doubles(), sum));
}

template <bool IsBFloat16>
ShiftedSums sumsOf(const std::byte* values, std::size_t count)
{
    const Floats d;
    const std::size_t step = 2 * hn::Lanes(d);
    Sum sum = hn::Zero(Doubles());
    Sum squares = sum;
    Vector low = hn::Set(d, INFINITY);
    Vector high = hn::Neg(low);
    std::uint64_t zeros = 0;
    for (std::size_t block = 0; block < count; block += 4 * step) {
        Vector blockSum = hn::Zero(d);
        Vector blockSquares = blockSum;
        Vector least = hn::Set(d, INFINITY);
        Vector a;
        Vector b;
        HWY_UNROLL(4)
        for (std::size_t at = block; at < block + 4 * step; at += step) {
            load<IsBFloat16>(values, at, a, b);
            low = hn::Min(low, hn::Min(a, b));
            high = hn::Max(high, hn::Max(a, b));
            const Vector both = hn::Mul(a, b);
            least = hn::Min(least, hn::Abs(both));
            blockSum = hn::Add(blockSum, hn::Add(a, b));
            blockSquares = hn::MulAdd(a, a, hn::MulAdd(b, b, blockSquares));
        }
        // Zeros are rare, and a product of zero gives a block with one away.
        for (std::size_t at = block; !hn::AllFalse(d, hn::Eq(least, hn::Zero(d))) && at < block + 4 * step;
             at += step) {
            load<IsBFloat16>(values, at, a, b);
            zeros += hn::CountTrue(d, hn::Eq(a, hn::Zero(d))) + hn::CountTrue(d, hn::Eq(b, hn::Zero(d)));
        }
        sum = hn::Add(sum, widened(blockSum));
        squares = hn::Add(squares, widened(blockSquares));
    }
    return {total(sum), total(squares), hn::GetLane(hn::MinOfLanes(d, low)), hn::GetLane(hn::MaxOfLanes(d, high)),
            zeros};
}

template <bool IsBFloat16>
PairSums pairSumsOf(const std::byte* left, const std::byte* right, std::size_t count)
{
    const Floats d;
    const std::size_t step = 2 * hn::Lanes(d);
    const Vector zero = hn::Zero(d);
    Sum leftSquares = hn::Zero(Doubles());
    Sum rightSquares = leftSquares;
    Sum gapSquares = leftSquares;
    Vector largest = zero;
    std::uint64_t equal = 0;
    for (std::size_t block = 0; block < count; block += 16 * step) {
        Vector lefts = zero;
        Vector rights = zero;
        Vector gaps = zero;
        Vector a;
        Vector b;
        Vector x;
        Vector y;
        for (std::size_t at = block; at < block + 16 * step; at += step) {
            load<IsBFloat16>(left, at, a, b);
            load<IsBFloat16>(right, at, x, y);
            lefts = hn::MulAdd(a, a, hn::MulAdd(b, b, lefts));
            rights = hn::MulAdd(x, x, hn::MulAdd(y, y, rights));
            x = hn::Abs(hn::Sub(x, a));
            y = hn::Abs(hn::Sub(y, b));
            gaps = hn::MulAdd(x, x, hn::MulAdd(y, y, gaps));
            largest = hn::Max(largest, hn::Max(x, y));
            equal += hn::CountTrue(d, hn::Eq(x, zero)) + hn::CountTrue(d, hn::Eq(y, zero));
        }
        leftSquares = hn::Add(leftSquares, widened(lefts));
        rightSquares = hn::Add(rightSquares, widened(rights));
        gapSquares = hn::Add(gapSquares, widened(gaps));
    }
    PairSums sums{.leftSquares = total(leftSquares),
                  .rightSquares = total(rightSquares),
                  .differenceSquares = total(gapSquares),
                  .largest = hn::GetLane(hn::MaxOfLanes(d, largest)),
                  .changed = count - equal};
    sums.products = (sums.leftSquares + sums.rightSquares - sums.differenceSquares) / 2;
    return sums;
}

PairSums pairsKernel(const std::byte* left, const std::byte* right, std::size_t count, bool isBFloat16)
{
    return isBFloat16 ? pairSumsOf<true>(left, right, count) : pairSumsOf<false>(left, right, count);
}

ShiftedSums sumsKernel(const std::byte* values, std::size_t count, bool isBFloat16)
{
    return isBFloat16 ? sumsOf<true>(values, count) : sumsOf<false>(values, count);
}

} // namespace
} // namespace wscope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wscope::simd {

HWY_EXPORT(sumsKernel);
HWY_EXPORT(pairsKernel);

PairSums quickPairSums(const std::byte* left, const std::byte* right, std::size_t count, bool isBFloat16)
{
    return HWY_DYNAMIC_DISPATCH(pairsKernel)(left, right, count, isBFloat16);
}

ShiftedSums quickSums(const std::byte* values, std::size_t count, bool isBFloat16)
{
    return HWY_DYNAMIC_DISPATCH(sumsKernel)(values, count, isBFloat16);
}

} // namespace wscope::simd
#endif
