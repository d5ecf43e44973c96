#include "core/kernels/peaks.h"

#include <algorithm>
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
void raisePeaksOf(const PeakRows& rows)
{
    const hn::CappedTag<Bits, 32> d;
    constexpr Bits magnitude = std::numeric_limits<Bits>::max();
    const std::size_t lanes = hn::Lanes(d);
    const auto mask = hn::Set(d, magnitude);
    auto* columns = reinterpret_cast<Bits*>(rows.columnPeaks);
    auto* peaks = reinterpret_cast<Bits*>(rows.rowPeaks);
    for (std::size_t row = 0; row < rows.count; ++row) {
        const auto* values = reinterpret_cast<const Bits*>(rows.data) + row * rows.length;
        Bits peak = peaks[row];
        if (rows.length < lanes) {
            for (std::size_t i = 0; i < rows.length; ++i) {
                const auto value = static_cast<Bits>(values[i] & magnitude);
                peak = std::max(peak, value);
                if (columns != nullptr) {
                    columns[i] = std::max(columns[i], value);
                }
            }
        } else {
            auto high = hn::Zero(d);
            for (std::size_t i = 0; i < rows.length; i += lanes) {
                // The last step overlaps the one before it, which cannot change a maximum.
                const std::size_t at = std::min(i, rows.length - lanes);
                const auto value = hn::And(hn::LoadU(d, values + at), mask);
                high = hn::Max(high, value);
                if (columns != nullptr) {
                    hn::StoreU(hn::Max(hn::LoadU(d, columns + at), value), d, columns + at);
                }
            }
            peak = std::max(peak, hn::GetLane(hn::MaxOfLanes(d, high)));
        }
        peaks[row] = peak;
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
