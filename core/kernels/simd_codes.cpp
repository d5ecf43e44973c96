#include "core/kernels/simd_codes.h"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/simd_codes.cpp"
#include <hwy/foreach_target.h> // NOLINT(misc-header-include-cycle): Highway includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wscope::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;

/// Calls `step` with a tag and a position: on whole vectors of floats, and then on single lanes.
template <typename Step>
HWY_INLINE void forEachLane(std::size_t count, Step step)
{
    const std::size_t lanes = hn::Lanes(Floats());
    std::size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        step(Floats(), i);
    }
    for (; i < count; ++i) {
        step(hn::CappedTag<float, 1>(), i);
    }
}

template <typename D>
HWY_INLINE auto loadCodes(D, const std::uint8_t* codes)
{
    return hn::PromoteTo(hn::Rebind<std::int32_t, D>(), hn::LoadU(hn::Rebind<std::uint8_t, D>(), codes));
}

template <typename D, typename V>
HWY_INLINE void storeCodes(D, V integers, std::uint8_t* codes)
{
    const hn::Rebind<std::uint8_t, D> bytes;
    hn::StoreU(hn::DemoteTo(bytes, integers), bytes, codes);
}

void unpackKernel(const std::uint8_t* bytes, std::uint8_t* codes, std::size_t count, bool highFirst)
{
    const hn::ScalableTag<std::uint8_t> d;
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        const auto both = hn::LoadU(d, bytes + i);
        const auto low = hn::And(both, hn::Set(d, 15));
        const auto high = hn::ShiftRight<4>(both);
        hn::StoreInterleaved2(highFirst ? high : low, highFirst ? low : high, d, codes + 2 * i);
    }
    for (; i < count; ++i) {
        codes[2 * i + (highFirst ? 1 : 0)] = bytes[i] & 15U;
        codes[2 * i + (highFirst ? 0 : 1)] = bytes[i] >> 4U;
    }
}

void packKernel(const std::uint8_t* codes, std::uint8_t* bytes, std::size_t count)
{
    const hn::ScalableTag<std::uint8_t> d;
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        auto low = hn::Zero(d);
        auto high = hn::Zero(d);
        hn::LoadInterleaved2(d, codes + 2 * i, low, high);
        hn::StoreU(hn::Or(low, hn::ShiftLeft<4>(high)), d, bytes + i);
    }
    for (; i < count; ++i) {
        bytes[i] = static_cast<std::uint8_t>(codes[2 * i] | codes[2 * i + 1] << 4U);
    }
}

void extractKernel(const std::uint32_t* words, std::uint8_t* codes, std::size_t count, unsigned shift, unsigned bits)
{
    forEachLane(count, [&](auto d, std::size_t i) HWY_ATTR {
        const hn::Rebind<std::uint32_t, decltype(d)> u;
        const auto shifted = hn::ShiftRightSame(hn::LoadU(u, words + i), static_cast<int>(shift));
        const auto field = hn::And(shifted, hn::Set(u, (1U << bits) - 1));
        storeCodes(d, hn::BitCast(hn::Rebind<std::int32_t, decltype(d)>(), field), codes + i);
    });
}

void widenKernel(const std::uint8_t* codes, float* values, std::size_t count, bool isSigned, float zero)
{
    // Flipping the top bit turns a signed byte into its value plus 128.
    const std::int32_t flip = isSigned ? 128 : 0;
    forEachLane(count, [&](auto d, std::size_t i) HWY_ATTR {
        const auto code = hn::Xor(loadCodes(d, codes + i), hn::Set(hn::Rebind<std::int32_t, decltype(d)>(), flip));
        hn::StoreU(hn::Sub(hn::ConvertTo(d, code), hn::Set(d, zero + static_cast<float>(flip))), d, values + i);
    });
}

void lookUpKernel(const std::uint8_t* codes, const float* levels, float* values, std::size_t count)
{
    const Floats d;
    const hn::Rebind<std::int32_t, Floats> ints;
    const std::size_t lanes = hn::Lanes(d);
    std::size_t i = 0;
    // The table fills one or two wide registers. With narrower ones, a plain loop is as fast.
    for (; lanes >= 8 && i + lanes <= count; i += lanes) {
        const auto code = loadCodes(d, codes + i);
        const auto lane = hn::IndicesFromVec(d, hn::And(code, hn::Set(ints, static_cast<std::int32_t>(lanes) - 1)));
        auto value = hn::TableLookupLanes(hn::LoadU(d, levels), lane);
        if (lanes == 8) {
            const auto isUpper = hn::RebindMask(d, hn::Gt(code, hn::Set(ints, 7)));
            value = hn::IfThenElse(isUpper, hn::TableLookupLanes(hn::LoadU(d, levels + 8), lane), value);
        }
        hn::StoreU(value, d, values + i);
    }
    for (; i < count; ++i) {
        values[i] = levels[codes[i]];
    }
}

/// `load` gives a vector of the factors at a position.
template <typename Load>
HWY_INLINE void scaleRun(float* values, std::size_t count, GroupFactors factors, Load load)
{
    forEachLane(count, [&](auto d, std::size_t i) HWY_ATTR {
        auto value = hn::LoadU(d, values + i);
        if (factors.zeros != nullptr) {
            value = hn::Sub(value, load(d, factors.zeros, i));
        }
        value = hn::Mul(value, load(d, factors.scales, i));
        if (factors.offsets != nullptr) {
            value = hn::Add(value, load(d, factors.offsets, i));
        }
        hn::StoreU(value, d, values + i);
    });
}

void scaleGroupsKernel(float* values, std::size_t count, std::size_t firstCount, std::size_t width,
                       const GroupFactors* factors)
{
    if (width == 1) {
        scaleRun(values, count, *factors,
                 [](auto d, const float* row, std::size_t i) HWY_ATTR { return hn::LoadU(d, row + i); });
        return;
    }
    std::size_t group = 0;
    for (std::size_t done = 0, run = firstCount; done < count; done += run, run = width, ++group) {
        scaleRun(values + done, std::min(run, count - done), *factors,
                 [group](auto d, const float* row, std::size_t) HWY_ATTR { return hn::Set(d, row[group]); });
    }
}

void scaleByIndexKernel(float* values, std::size_t count, const std::int32_t* groups, const GroupFactors* factors)
{
    scaleRun(values, count, *factors, [groups](auto d, const float* row, std::size_t i) HWY_ATTR {
        return hn::GatherIndex(d, row, hn::LoadU(hn::Rebind<std::int32_t, decltype(d)>(), groups + i));
    });
}

void peaksKernel(const float* values, std::size_t count, std::size_t width, float* peaks)
{
    // As integers, magnitudes keep their order, and a NaN is above them all.
    constexpr std::int32_t magnitude = 0x7FFFFFFF;
    const Floats d;
    const hn::Rebind<std::int32_t, Floats> ints;
    for (std::size_t first = 0; first < count; first += width) {
        const std::size_t end = std::min(first + width, count);
        auto largest = hn::Zero(ints);
        std::size_t i = first;
        for (; i + hn::Lanes(d) <= end; i += hn::Lanes(d)) {
            largest = hn::Max(largest, hn::And(hn::BitCast(ints, hn::LoadU(d, values + i)), hn::Set(ints, magnitude)));
        }
        std::int32_t peak = hn::GetLane(hn::MaxOfLanes(ints, largest));
        for (; i < end; ++i) {
            peak = std::max(peak, std::bit_cast<std::int32_t>(values[i]) & magnitude);
        }
        *peaks++ = std::bit_cast<float>(peak);
    }
}

void divideKernel(float* values, std::size_t count, std::size_t width, const float* divisors)
{
    for (std::size_t first = 0; first < count; first += width) {
        const float divisor = *divisors++;
        float* group = values + first;
        forEachLane(std::min(width, count - first), [&](auto d, std::size_t i) HWY_ATTR {
            hn::StoreU(hn::Div(hn::LoadU(d, group + i), hn::Set(d, divisor)), d, group + i);
        });
    }
}

void integersKernel(const float* values, std::uint8_t* codes, std::size_t count, int lowest, int highest, int zero)
{
    // Adding this makes the processor round to a whole number, which then stands in the low bits.
    constexpr float rounder = 0x1.8p23F;
    forEachLane(count, [&](auto d, std::size_t i) HWY_ATTR {
        const hn::Rebind<std::int32_t, decltype(d)> ints;
        const auto clamped = hn::Min(hn::Max(hn::LoadU(d, values + i), hn::Set(d, static_cast<float>(lowest))),
                                     hn::Set(d, static_cast<float>(highest)));
        const auto whole = hn::BitCast(ints, hn::Add(clamped, hn::Set(d, rounder)));
        storeCodes(d, hn::And(hn::Add(whole, hn::Set(ints, zero)), hn::Set(ints, 255)), codes + i);
    });
}

void e2m1Kernel(const float* values, std::uint8_t* codes, std::size_t count)
{
    // The code is the number of midpoints below the magnitude. Those that a tie passes are one float lower.
    constexpr std::array midpoints{0.25F, 0x1.7FFFFEp-1F, 1.25F, 0x1.BFFFFEp0F, 2.5F, 0x1.BFFFFEp1F, 5.0F};
    forEachLane(count, [&](auto d, std::size_t i) HWY_ATTR {
        const hn::Rebind<std::int32_t, decltype(d)> ints;
        const auto value = hn::LoadU(d, values + i);
        auto code = hn::And(hn::BroadcastSignBit(hn::BitCast(ints, value)), hn::Set(ints, 8));
        for (const float midpoint : midpoints) {
            const auto isAbove = hn::RebindMask(ints, hn::Gt(hn::Abs(value), hn::Set(d, midpoint)));
            code = hn::Sub(code, hn::VecFromMask(ints, isAbove));
        }
        storeCodes(d, code, codes + i);
    });
}

} // namespace
} // namespace wscope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wscope::simd {

HWY_EXPORT(unpackKernel);
HWY_EXPORT(packKernel);
HWY_EXPORT(extractKernel);
HWY_EXPORT(widenKernel);
HWY_EXPORT(lookUpKernel);
HWY_EXPORT(scaleGroupsKernel);
HWY_EXPORT(scaleByIndexKernel);
HWY_EXPORT(peaksKernel);
HWY_EXPORT(divideKernel);
HWY_EXPORT(integersKernel);
HWY_EXPORT(e2m1Kernel);

void unpackNibbles(const std::uint8_t* bytes, std::uint8_t* codes, std::size_t byteCount, bool highFirst)
{
    HWY_DYNAMIC_DISPATCH(unpackKernel)(bytes, codes, byteCount, highFirst);
}

void packNibbles(const std::uint8_t* codes, std::uint8_t* bytes, std::size_t byteCount)
{
    HWY_DYNAMIC_DISPATCH(packKernel)(codes, bytes, byteCount);
}

void extractField(const std::uint32_t* words, std::uint8_t* codes, std::size_t count, unsigned shift, unsigned bits)
{
    HWY_DYNAMIC_DISPATCH(extractKernel)(words, codes, count, shift, bits);
}

void widenCodes(const std::uint8_t* codes, float* values, std::size_t count, bool isSigned, float zero)
{
    HWY_DYNAMIC_DISPATCH(widenKernel)(codes, values, count, isSigned, zero);
}

void lookUpNibbles(const std::uint8_t* codes, const float* levels, float* values, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(lookUpKernel)(codes, levels, values, count);
}

void scaleGroups(float* values, std::size_t count, std::size_t firstCount, std::size_t width, GroupFactors factors)
{
    HWY_DYNAMIC_DISPATCH(scaleGroupsKernel)(values, count, firstCount, width, &factors);
}

void scaleByIndex(float* values, std::size_t count, const std::int32_t* groups, GroupFactors factors)
{
    HWY_DYNAMIC_DISPATCH(scaleByIndexKernel)(values, count, groups, &factors);
}

void groupPeaks(const float* values, std::size_t count, std::size_t width, float* peaks)
{
    HWY_DYNAMIC_DISPATCH(peaksKernel)(values, count, width, peaks);
}

void divideGroups(float* values, std::size_t count, std::size_t width, const float* divisors)
{
    HWY_DYNAMIC_DISPATCH(divideKernel)(values, count, width, divisors);
}

void roundToIntegers(const float* values, std::uint8_t* codes, std::size_t count, int lowest, int highest, int zero)
{
    HWY_DYNAMIC_DISPATCH(integersKernel)(values, codes, count, lowest, highest, zero);
}

void roundToE2M1(const float* values, std::uint8_t* codes, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(e2m1Kernel)(values, codes, count);
}

} // namespace wscope::simd
#endif
