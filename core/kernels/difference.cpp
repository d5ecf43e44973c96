#include "core/kernels/difference.h"

#include "core/kernels/cast.h"
#include "core/kernels/elements.h"
#include "core/kernels/simd.h"
#include "core/kernels/simd_quick_sums.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace wscope {
namespace {

constexpr std::size_t stepElements = 2048;

struct Side {
    DType dtype;
    const std::byte* data;

    Side from(std::size_t element) const { return {dtype, data + element * itemSize(dtype)}; }
};

/// What a double loses of a 64-bit integer.
double remainderAt(Side side, std::size_t index)
{
    if (isFloat(side.dtype)) {
        return 0;
    }
    const AnyInteger exact = integerAt(side.dtype, side.data, index);
    return static_cast<double>(exact - static_cast<AnyInteger>(doubleAt(side.dtype, side.data, index)));
}

void addPair(Difference& sums, double left, double right, const Tolerance& tolerance, double gapOfRemainders = 0)
{
    ++sums.count;
    if (!std::isfinite(left) || !std::isfinite(right)) {
        const int differs = left == right || (std::isnan(left) && std::isnan(right)) ? 0 : 1;
        sums.changed += differs;
        sums.beyondTolerance += differs;
        sums.notFinite += differs;
        return;
    }
    const double gap = std::abs(right - left + gapOfRemainders);
    const Wide wideGap = Wide(right) - left + gapOfRemainders;
    sums.changed += gap > 0 ? 1 : 0;
    sums.beyondTolerance += gap > tolerance.absolute + tolerance.relative * std::abs(left) ? 1 : 0;
    sums.largestFinite = std::max(sums.largestFinite, gap);
    sums.leftSquares += Wide(left) * left;
    sums.rightSquares += Wide(right) * right;
    sums.differenceSquares += wideGap * wideGap;
    sums.products += Wide(left) * right;
}

template <typename T>
const T* valuesOf(Side side, std::size_t count, std::array<T, stepElements>& buffer)
{
    constexpr DType wide = std::is_same_v<T, float> ? DType::Float32 : DType::Float64;
    if (side.dtype == wide && reinterpret_cast<std::uintptr_t>(side.data) % alignof(T) == 0) {
        return reinterpret_cast<const T*>(side.data);
    }
    cast(side.dtype, side.data, wide, reinterpret_cast<std::byte*>(buffer.data()), count);
    return buffer.data();
}

template <typename T>
Difference stepIn(Side leftSide, Side rightSide, std::size_t count, const Tolerance& tolerance)
{
    alignas(64) std::array<T, stepElements> leftBuffer;
    alignas(64) std::array<T, stepElements> rightBuffer;
    const T* left = valuesOf(leftSide, count, leftBuffer);
    const T* right = valuesOf(rightSide, count, rightBuffer);
    const simd::PairSums sums = simd::pairSums(left, right, count, tolerance.absolute, tolerance.relative);
    constexpr double smallestThatSquares = 1e-130;
    const bool underflows = sums.largest > 0 && sums.largest < smallestThatSquares;
    if (std::isfinite(sums.leftSquares + sums.rightSquares + sums.differenceSquares) && !underflows) {
        return {.count = count,
                .changed = sums.changed,
                .beyondTolerance = sums.beyondTolerance,
                .largestFinite = sums.largest,
                .leftSquares = sums.leftSquares,
                .rightSquares = sums.rightSquares,
                .differenceSquares = sums.differenceSquares,
                .products = sums.products};
    }
    Difference slow;
    for (std::size_t i = 0; i < count; ++i) {
        addPair(slow, left[i], right[i], tolerance);
    }
    return slow;
}

/// Whether float32 held the squares, and the sides are alike enough in size for their products to follow from them.
bool isTrustworthy(const simd::PairSums& sums)
{
    constexpr double smallestThatSquares = 1e-15;
    const auto [smaller, larger] = std::minmax(sums.leftSquares, sums.rightSquares);
    return std::isfinite(sums.leftSquares + sums.rightSquares + sums.differenceSquares) &&
           smaller > smallestThatSquares * smallestThatSquares && larger < 16 * smaller &&
           (sums.largest == 0 || sums.largest > smallestThatSquares);
}

} // namespace

Difference& Difference::operator+=(const Difference& other)
{
    count += other.count;
    changed += other.changed;
    beyondTolerance += other.beyondTolerance;
    notFinite += other.notFinite;
    largestFinite = std::max(largestFinite, other.largestFinite);
    leftSquares += other.leftSquares;
    rightSquares += other.rightSquares;
    differenceSquares += other.differenceSquares;
    products += other.products;
    return *this;
}

double Difference::maxAbs() const
{
    return notFinite > 0 ? std::numeric_limits<double>::infinity() : largestFinite;
}

double Difference::relativeL2() const
{
    return differenceSquares == 0 ? 0 : (differenceSquares / leftSquares).root().value();
}

double Difference::cosine() const
{
    if (leftSquares == 0 || rightSquares == 0) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    return std::clamp((products / (leftSquares * rightSquares).root()).value(), -1.0, 1.0);
}

Difference differenceOf(DType leftType, const std::byte* left, DType rightType, const std::byte* right,
                        std::size_t count, const Tolerance& tolerance)
{
    Difference total;
    if (!holdsExactly(DType::Float64, leftType) || !holdsExactly(DType::Float64, rightType)) {
        for (std::size_t i = 0; i < count; ++i) {
            addPair(total, doubleAt(leftType, left, i), doubleAt(rightType, right, i), tolerance,
                    remainderAt({rightType, right}, i) - remainderAt({leftType, left}, i));
        }
        return total;
    }
    const bool narrow = holdsExactly(DType::Float32, leftType) && holdsExactly(DType::Float32, rightType);
    for (std::size_t i = 0; i < count; i += stepElements) {
        total += (narrow ? stepIn<float> : stepIn<double>)(Side{leftType, left}.from(i), Side{rightType, right}.from(i),
                                                           std::min(stepElements, count - i), tolerance);
    }
    return total;
}

void addQuickDifference(Difference& total, DType dtype, const std::byte* left, const std::byte* right,
                        std::size_t count)
{
    constexpr std::size_t step = 8 * simd::quickPairsStep;
    for (std::size_t i = 0; i < count; i += step) {
        const std::byte* lefts = left + i * itemSize(dtype);
        const std::byte* rights = right + i * itemSize(dtype);
        const simd::PairSums sums =
            i + step <= count ? simd::quickPairSums(lefts, rights, step, dtype == DType::BFloat16) : simd::PairSums{};
        // A float32 gap may be rounded, so each new record is measured again exactly.
        if (!isTrustworthy(sums) || sums.largest > static_cast<float>(total.largestFinite)) {
            total += differenceOf(dtype, lefts, dtype, rights, std::min(step, count - i));
            continue;
        }
        total += {.count = step,
                  .changed = sums.changed,
                  .beyondTolerance = sums.changed,
                  .leftSquares = sums.leftSquares,
                  .rightSquares = sums.rightSquares,
                  .differenceSquares = sums.differenceSquares,
                  .products = sums.products};
    }
}

} // namespace wscope
