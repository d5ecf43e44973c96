#include "core/kernels/moments.h"

#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/kernels/simd.h"

#include <algorithm>
#include <cmath>

namespace wscope {
namespace {

template <typename T>
Moments momentsOfValues(const T* values, std::size_t count)
{
    const simd::ShiftedSums sums = simd::shiftedSums(values, count);
    const double magnitude = std::max(-sums.min, sums.max);
    constexpr double smallestThatSquares = 1e-130;
    if (std::isfinite(sums.squares) && (magnitude == 0 || magnitude > smallestThatSquares)) {
        const double offset = sums.sum / static_cast<double>(count);
        return {.finite = count,
                .zero = sums.zeros,
                .min = sums.min,
                .max = sums.max,
                .mean = values[0] + offset,
                .centredSquares = std::max(0.0, sums.squares - offset * sums.sum)};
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
        const double share = static_cast<double>(other.finite) / static_cast<double>(finite + other.finite);
        const Wide gap = Wide(other.mean) - mean;
        centredSquares += other.centredSquares + gap * gap * (static_cast<double>(finite) * share);
        mean = (gap * share + mean).value();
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

double Moments::norm() const
{
    return (centredSquares + Wide(mean) * mean * static_cast<double>(finite)).root().value();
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
