#include "core/kernels/peaks.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/simd_peaks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wscope::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Without its sign, a float's pattern orders as an integer does, so nothing needs to be converted.
template <typename Bits>
constexpr Bits magnitude = std::numeric_limits<Bits>::max();

template <typename Bits>
using Lanes = hn::CappedTag<Bits, 32>;

template <typename Bits>
void raiseByShortRow(const Bits* values, std::size_t length, Bits& peak, Bits* columns)
{
    for (std::size_t i = 0; i < length; ++i) {
        const auto value = static_cast<Bits>(values[i] & magnitude<Bits>);
        peak = std::max(peak, value);
        if (columns != nullptr) {
            columns[i] = std::max(columns[i], value);
        }
    }
}

/// Takes four rows at once, which may repeat, so that the columns' peaks are stored a quarter as often.
template <typename Bits>
void raiseByFourRows(const PeakRows& rows, const std::array<std::size_t, 4>& four)
{
    const Lanes<Bits> d;
    const std::size_t length = rows.length;
    const auto rowAt = [&](std::size_t i) { return reinterpret_cast<const Bits*>(rows.data) + four[i] * length; };
    const std::array values{rowAt(0), rowAt(1), rowAt(2), rowAt(3)};
    auto* columns = reinterpret_cast<Bits*>(rows.columnPeaks);
    const auto mask = hn::Set(d, magnitude<Bits>);
    auto first = hn::Zero(d);
    auto second = first;
    auto third = first;
    auto fourth = first;
    for (std::size_t i = 0; i < length; i += hn::Lanes(d)) {
        // The last step overlaps the one before it, which cannot change a maximum.
        const std::size_t at = std::min(i, length - hn::Lanes(d));
        const auto a = hn::And(hn::LoadU(d, values[0] + at), mask);
        const auto b = hn::And(hn::LoadU(d, values[1] + at), mask);
        const auto x = hn::And(hn::LoadU(d, values[2] + at), mask);
        const auto y = hn::And(hn::LoadU(d, values[3] + at), mask);
        first = hn::Max(first, a);
        second = hn::Max(second, b);
        third = hn::Max(third, x);
        fourth = hn::Max(fourth, y);
        if (columns != nullptr) {
            hn::StoreU(hn::Max(hn::LoadU(d, columns + at), hn::Max(hn::Max(a, b), hn::Max(x, y))), d, columns + at);
        }
    }
    const std::array highs{hn::GetLane(hn::MaxOfLanes(d, first)), hn::GetLane(hn::MaxOfLanes(d, second)),
                           hn::GetLane(hn::MaxOfLanes(d, third)), hn::GetLane(hn::MaxOfLanes(d, fourth))};
    for (std::size_t i = 0; i < four.size(); ++i) {
        Bits& peak = reinterpret_cast<Bits*>(rows.rowPeaks)[four[i]];
        peak = std::max(peak, highs[i]);
    }
}

template <typename Bits>
void raisePeaksOf(const PeakRows& rows)
{
    if (rows.length < hn::Lanes(Lanes<Bits>())) {
        for (std::size_t row = 0; row < rows.count; ++row) {
            raiseByShortRow(reinterpret_cast<const Bits*>(rows.data) + row * rows.length, rows.length,
                            reinterpret_cast<Bits*>(rows.rowPeaks)[row], reinterpret_cast<Bits*>(rows.columnPeaks));
        }
        return;
    }
    const std::size_t last = rows.count - 1;
    for (std::size_t row = 0; row < rows.count; row += 4) {
        raiseByFourRows<Bits>(rows, {row, std::min(row + 1, last), std::min(row + 2, last), std::min(row + 3, last)});
    }
}

void peakKernel(const PeakRows& rows)
{
    switch (rows.itemSize) {
    case 2:
        raisePeaksOf<std::int16_t>(rows);
        break;
    case 4:
        raisePeaksOf<std::int32_t>(rows);
        break;
    default:
        raisePeaksOf<std::int64_t>(rows);
    }
}

} // namespace
} // namespace wscope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wscope::simd {

HWY_EXPORT(peakKernel);

void raisePeaks(const PeakRows& rows)
{
    HWY_DYNAMIC_DISPATCH(peakKernel)(rows);
}

} // namespace wscope::simd
#endif
