#include "core/kernels/moments.h"

#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/kernels/simd.h"

#include <algorithm>
#include <cmath>

namespace wscope {
namespace {

static_assert(
    std::numeric_limits<long double>::digits >= 64 && std::numeric_limits<long double>::max_exponent > 4096,
    "Exact 64-bit integers and the squares of float64 values need a long double that is wider than a double.");

template <typename T>
Moments momentsOfValues(const T* values, std::size_t count)
{
    const simd::ShiftedSums sums = simd::shiftedSums(values, count);
    const double magnitude = std::max(-sums.min, sums.max);
    constexpr double smallestThatSquares = 1e-130;
    if (std::isfinite(sums.squares) && (magnitude == 0 || magnitude > smallestThatSquares)) {
        const long double offset = static_cast<long double>(sums.sum) / count;
        return {.finite = count,
                .zero = sums.zeros,
                .min = sums.min,
                .max = sums.max,
                .mean = values[0] + offset,
                .centredSquares = std::max(0.0L, sums.squares - offset * sums.sum)};
    }
    Moments moments;
    for (const T value : std::span(values, count)) {
        moments.add(value);
    }
    return moments;
}

} // namespace

void Moments::add(double value, std::uint64_t times)
{
    if (std::isfinite(value)) {
        *this += {.finite = times, .zero = value == 0 ? times : 0, .min = value, .max = value, .mean = value};
    } else {
        (std::isnan(value) ? nan : inf) += times;
        negativeInf += value < 0 ? times : 0;
    }
}

Moments& Moments::operator+=(const Moments& other)
{
    if (other.finite > 0) {
        const long double share = static_cast<long double>(other.finite) / (finite + other.finite);
        const long double gap = other.mean - mean;
        centredSquares += other.centredSquares + gap * gap * finite * share;
        mean += gap * share;
    }
    finite += other.finite;
    nan += other.nan;
    inf += other.inf;
    negativeInf += other.negativeInf;
    zero += other.zero;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    return *this;
}

Moments momentsOf(DType dtype, const std::byte* data, std::size_t count)
{
    if (count == 0) {
        return {};
    }
    if (dtype == DType::Float32) {
        return momentsOfValues(reinterpret_cast<const float*>(data), count);
    }
    const Scratch doubles(count * sizeof(double));
    toDoubles(dtype, data, doubles.as<double>().data(), count);
    return momentsOfValues(doubles.as<double>().data(), count);
}

} // namespace wscope
