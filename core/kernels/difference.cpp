#include "core/kernels/difference.h"

#include "core/kernels/cast.h"
#include "core/kernels/elements.h"
#include "core/kernels/simd.h"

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

void addPair(Difference& sums, long double left, long double right, const Tolerance& tolerance)
{
    ++sums.count;
    if (!std::isfinite(left) || !std::isfinite(right)) {
        const int differs = left == right || (std::isnan(left) && std::isnan(right)) ? 0 : 1;
        sums.changed += differs;
        sums.beyondTolerance += differs;
        sums.notFinite += differs;
        return;
    }
    const long double gap = std::abs(right - left);
    sums.changed += gap > 0 ? 1 : 0;
    sums.beyondTolerance += gap > tolerance.absolute + tolerance.relative * std::abs(left) ? 1 : 0;
    sums.largestFinite = std::max(sums.largestFinite, static_cast<double>(gap));
    sums.leftSquares += left * left;
    sums.rightSquares += right * right;
    sums.differenceSquares += gap * gap;
    sums.products += left * right;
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
    return differenceSquares == 0 ? 0 : static_cast<double>(std::sqrt(differenceSquares / leftSquares));
}

double Difference::cosine() const
{
    if (leftSquares == 0 || rightSquares == 0) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    return std::clamp(static_cast<double>(products / std::sqrt(leftSquares * rightSquares)), -1.0, 1.0);
}

Difference differenceOf(DType leftType, const std::byte* left, DType rightType, const std::byte* right,
                        std::size_t count, const Tolerance& tolerance)
{
    Difference total;
    if (!holdsExactly(DType::Float64, leftType) || !holdsExactly(DType::Float64, rightType)) {
        for (std::size_t i = 0; i < count; ++i) {
            addPair(total, exactValue(leftType, left, i), exactValue(rightType, right, i), tolerance);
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

} // namespace wscope
