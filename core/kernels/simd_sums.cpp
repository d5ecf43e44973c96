#include "core/kernels/simd.h"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/simd_sums.cpp"
#include <hwy/foreach_target.h> // NOLINT(misc-header-include-cycle): Highway includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wscope::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Doubles>;
constexpr std::size_t mostPerStep = 16;

HWY_INLINE Vector load(const float* values)
{
    return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), values));
}

HWY_INLINE Vector load(const double* values)
{
    return hn::LoadU(Doubles(), values);
}

HWY_INLINE double total(Vector a, Vector b)
{
    return hn::GetLane(hn::SumOfLanes(Doubles(), hn::Add(a, b)));
}

/// The last, partial step, padded with a value that adds nothing to the sums.
template <typename T>
std::array<T, mostPerStep> padded(const T* values, std::size_t count, T padding)
{
    std::array<T, mostPerStep> result{};
    result.fill(padding);
    std::copy_n(values, count, result.begin());
    return result;
}

template <typename T>
ShiftedSums shiftedSumsOf(const T* values, std::size_t count)
{
    const Doubles d;
    const std::size_t lanes = hn::Lanes(d);
    const Vector shift = hn::Set(d, values[0]);
    // Two sets of accumulators keep the additions from waiting on each other.
    Vector sumA = hn::Zero(d);
    Vector sumB = sumA;
    Vector squaresA = sumA;
    Vector squaresB = sumA;
    Vector low = shift;
    Vector high = shift;
    std::uint64_t zeros = 0;
    const std::size_t whole = count - count % (2 * lanes);
    const auto rest = padded(values + whole, count - whole, values[0]);
    for (std::size_t i = 0; i < count; i += 2 * lanes) {
        const T* from = i < whole ? values + i : rest.data();
        const Vector a = load(from);
        const Vector b = load(from + lanes);
        low = hn::Min(low, hn::Min(a, b));
        high = hn::Max(high, hn::Max(a, b));
        zeros += hn::CountTrue(d, hn::Eq(a, hn::Zero(d))) + hn::CountTrue(d, hn::Eq(b, hn::Zero(d)));
        const Vector x = hn::Sub(a, shift);
        const Vector y = hn::Sub(b, shift);
        sumA = hn::Add(sumA, x);
        sumB = hn::Add(sumB, y);
        squaresA = hn::MulAdd(x, x, squaresA);
        squaresB = hn::MulAdd(y, y, squaresB);
    }
    if (whole < count && values[0] == 0) {
        zeros -= whole + 2 * lanes - count;
    }
    return {.sum = total(sumA, sumB),
            .squares = total(squaresA, squaresB),
            .min = hn::GetLane(hn::MinOfLanes(d, low)),
            .max = hn::GetLane(hn::MaxOfLanes(d, high)),
            .zeros = zeros};
}

template <typename T>
PairSums pairSumsOf(const T* left, const T* right, std::size_t count, double absolute, double relative)
{
    const Doubles d;
    const std::size_t lanes = hn::Lanes(d);
    const bool tolerant = absolute > 0 || relative > 0;
    Vector leftSquares = hn::Zero(d);
    Vector rightSquares = leftSquares;
    Vector differenceSquares = leftSquares;
    Vector products = leftSquares;
    Vector largest = leftSquares;
    std::uint64_t changed = 0;
    std::uint64_t beyond = 0;
    const auto gapOf = [&](Vector a, Vector b) HWY_ATTR __attribute__((always_inline)) {
        const Vector gap = hn::Abs(hn::Sub(b, a));
        changed += hn::CountTrue(d, hn::Gt(gap, hn::Zero(d)));
        if (tolerant) {
            const Vector allowed = hn::Add(hn::Set(d, absolute), hn::Mul(hn::Set(d, relative), hn::Abs(a)));
            beyond += hn::CountTrue(d, hn::Gt(gap, allowed));
        }
        return gap;
    };
    // Two vectors are joined before they reach a sum, which halves the waiting on it.
    const auto dot = [](Vector a, Vector b, Vector x, Vector y) HWY_ATTR { return hn::MulAdd(a, b, hn::Mul(x, y)); };
    const std::size_t whole = count - count % (2 * lanes);
    const auto leftRest = padded(left + whole, count - whole, T{});
    const auto rightRest = padded(right + whole, count - whole, T{});
    for (std::size_t i = 0; i < count; i += 2 * lanes) {
        const T* lefts = i < whole ? left + i : leftRest.data();
        const T* rights = i < whole ? right + i : rightRest.data();
        const Vector a = load(lefts);
        const Vector b = load(rights);
        const Vector x = load(lefts + lanes);
        const Vector y = load(rights + lanes);
        const Vector first = gapOf(a, b);
        const Vector second = gapOf(x, y);
        leftSquares = hn::Add(leftSquares, dot(a, a, x, x));
        rightSquares = hn::Add(rightSquares, dot(b, b, y, y));
        differenceSquares = hn::Add(differenceSquares, dot(first, first, second, second));
        products = hn::Add(products, dot(a, b, x, y));
        largest = hn::Max(largest, hn::Max(first, second));
    }
    return {.leftSquares = total(leftSquares, hn::Zero(d)),
            .rightSquares = total(rightSquares, hn::Zero(d)),
            .differenceSquares = total(differenceSquares, hn::Zero(d)),
            .products = total(products, hn::Zero(d)),
            .largest = hn::GetLane(hn::MaxOfLanes(d, largest)),
            .changed = changed,
            .beyondTolerance = tolerant ? beyond : changed};
}

ShiftedSums floatSums(const float* values, std::size_t count)
{
    return shiftedSumsOf(values, count);
}

ShiftedSums doubleSums(const double* values, std::size_t count)
{
    return shiftedSumsOf(values, count);
}

PairSums floatPairs(const float* left, const float* right, std::size_t count, double absolute, double relative)
{
    return pairSumsOf(left, right, count, absolute, relative);
}

PairSums doublePairs(const double* left, const double* right, std::size_t count, double absolute, double relative)
{
    return pairSumsOf(left, right, count, absolute, relative);
}

void bucketKernel(const float* values, std::uint16_t* buckets, std::size_t count)
{
    const hn::ScalableTag<float> floats;
    const hn::Rebind<std::uint32_t, decltype(floats)> words;
    const hn::Rebind<std::int32_t, decltype(floats)> ints;
    const hn::Rebind<std::uint16_t, decltype(floats)> halves;
    std::size_t i = 0;
    for (; i + hn::Lanes(floats) <= count; i += hn::Lanes(floats)) {
        const auto bits = hn::BitCast(words, hn::Add(hn::LoadU(floats, values + i), hn::Zero(floats)));
        const auto bucket = hn::ShiftRight<16>(hn::Sub(bits, hn::ShiftRight<31>(bits)));
        hn::StoreU(hn::DemoteTo(halves, hn::BitCast(ints, bucket)), halves, buckets + i);
    }
    for (; i < count; ++i) {
        const auto bits = std::bit_cast<std::uint32_t>(values[i] + 0.0F);
        buckets[i] = static_cast<std::uint16_t>((bits - (bits >> 31U)) >> 16U);
    }
}

} // namespace
} // namespace wscope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wscope::simd {

HWY_EXPORT(floatSums);
HWY_EXPORT(doubleSums);
HWY_EXPORT(floatPairs);
HWY_EXPORT(doublePairs);
HWY_EXPORT(bucketKernel);

ShiftedSums shiftedSums(const float* values, std::size_t count)
{
    return HWY_DYNAMIC_DISPATCH(floatSums)(values, count);
}

ShiftedSums shiftedSums(const double* values, std::size_t count)
{
    return HWY_DYNAMIC_DISPATCH(doubleSums)(values, count);
}

void bucketsOf(const float* values, std::uint16_t* buckets, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(bucketKernel)(values, buckets, count);
}

PairSums pairSums(const float* left, const float* right, std::size_t count, double absolute, double relative)
{
    return HWY_DYNAMIC_DISPATCH(floatPairs)(left, right, count, absolute, relative);
}

PairSums pairSums(const double* left, const double* right, std::size_t count, double absolute, double relative)
{
    return HWY_DYNAMIC_DISPATCH(doublePairs)(left, right, count, absolute, relative);
}

} // namespace wscope::simd
#endif
