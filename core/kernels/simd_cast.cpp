// Highway's own 16-bit conversions truncate or mishandle infinities on some targets, so these use integers.
#include "core/kernels/simd.h"

#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/simd_cast.cpp"
#include <hwy/foreach_target.h> // NOLINT(misc-header-include-cycle): Highway includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wscope::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::CappedTag<std::int32_t, 16>;
using Floats = hn::Rebind<float, Ints>;

/// Calls `step` on whole vectors, and on a zero-padded copy of what is left over.
template <typename In, typename Out, typename Step>
HWY_INLINE void forEachVector(const std::byte* in, std::byte* out, std::size_t count, Step step)
{
    const std::size_t lanes = hn::Lanes(Ints());
    std::size_t i = 0;
    std::array<In, 16> from{};
    std::array<Out, 16> to{};
    // Copies keep unaligned buffers legal; the compiler turns them into plain vector loads and stores.
    for (; i + lanes <= count; i += lanes) {
        std::memcpy(from.data(), in + i * sizeof(In), lanes * sizeof(In));
        step(from.data(), to.data());
        std::memcpy(out + i * sizeof(Out), to.data(), lanes * sizeof(Out));
    }
    if (i < count) {
        std::array<In, 16> rest{};
        std::array<Out, 16> result{};
        std::memcpy(rest.data(), in + i * sizeof(In), (count - i) * sizeof(In));
        step(rest.data(), result.data());
        std::memcpy(out + i * sizeof(Out), result.data(), (count - i) * sizeof(Out));
    }
}

template <typename Out>
std::uint64_t narrowTo(const std::byte* in, std::byte* out, std::size_t count, const Minifloat format, bool clamp)
{
    const Ints d;
    const int dropped = 23 - static_cast<int>(format.mantissaBits);
    const int rebias = 127 - format.bias;
    const auto one = hn::Set(d, 1);
    const auto infinity = hn::Set(d, 0x7F800000);
    const auto roundingBias = hn::Set(d, (1 << (dropped - 1)) - 1 - (rebias << 23));
    const auto smallestNormal = hn::Set(d, rebias == 0 ? 0 : (rebias + 1) << 23);
    // Adding this power of two makes the processor round a small value to the target's subnormal step.
    const auto subnormalMagic = hn::Set(d, (rebias + dropped + 1) << 23);
    const auto largest = hn::Set(d, static_cast<std::int32_t>(format.largest));
    const auto tooLarge = hn::Set(d, static_cast<std::int32_t>(clamp ? format.largest : format.overflow));
    const auto firstThatStays = hn::Set(d, format.hasInfinity ? 0x7F800000 : 0x7F800001);
    const auto signBit = hn::Set(d, 1 << (format.bits - 1));
    std::uint64_t overflows = 0;
    forEachVector<std::int32_t, Out>(in, out, count, [&](const std::int32_t* from, Out* to) HWY_ATTR {
        const auto bits = hn::LoadU(d, from);
        const auto magnitude = hn::And(bits, hn::Set(d, 0x7FFFFFFF));
        const auto finite = hn::Min(magnitude, infinity);
        const auto odd = hn::And(hn::ShiftRightSame(finite, dropped), one);
        auto code = hn::ShiftRightSame(hn::Add(hn::Add(finite, roundingBias), odd), dropped);
        if (rebias != 0) {
            const auto sum = hn::Add(hn::BitCast(Floats(), finite), hn::BitCast(Floats(), subnormalMagic));
            code = hn::IfThenElse(hn::Lt(finite, smallestNormal), hn::Sub(hn::BitCast(d, sum), subnormalMagic), code);
        }
        if (const auto beyond = hn::Gt(code, largest); !hn::AllFalse(d, beyond)) {
            const auto overflowed = hn::And(beyond, hn::Lt(magnitude, firstThatStays));
            overflows += hn::CountTrue(d, overflowed);
            code = hn::IfThenElse(beyond, hn::Set(d, static_cast<std::int32_t>(format.overflow)), code);
            code = hn::IfThenElse(overflowed, tooLarge, code);
            code = hn::IfThenElse(hn::Gt(magnitude, infinity), hn::Set(d, static_cast<std::int32_t>(format.nan)), code);
        }
        auto sign = hn::And(hn::BroadcastSignBit(bits), signBit);
        if (!format.hasNegativeZero) {
            sign = hn::IfThenZeroElse(hn::Eq(code, hn::Zero(d)), sign);
        }
        const hn::Rebind<Out, Ints> narrow;
        hn::StoreU(hn::DemoteTo(narrow, hn::Or(code, sign)), narrow, to);
    });
    return overflows;
}

std::uint64_t narrowKernel(const std::byte* in, std::byte* out, std::size_t count, const Minifloat* format, bool clamp)
{
    return format->bits == 16 ? narrowTo<std::uint16_t>(in, out, count, *format, clamp)
                              : narrowTo<std::uint8_t>(in, out, count, *format, clamp);
}

void widenBFloat16Kernel(const std::byte* in, std::byte* out, std::size_t count)
{
    forEachVector<std::uint16_t, std::int32_t>(
        in, out, count, [](const std::uint16_t* from, std::int32_t* to) HWY_ATTR {
            const Ints d;
            hn::StoreU(hn::ShiftLeft<16>(hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint16_t, Ints>(), from))), d, to);
        });
}

void widenFloat16Kernel(const std::byte* in, std::byte* out, std::size_t count)
{
    forEachVector<std::uint16_t, std::int32_t>(
        in, out, count, [](const std::uint16_t* from, std::int32_t* to) HWY_ATTR {
            const Ints d;
            const auto bits = hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint16_t, Ints>(), from));
            const auto magnitude = hn::And(bits, hn::Set(d, 0x7FFF));
            const auto rebias = hn::Set(d, (127 - 15) << 23);
            auto wide = hn::Add(hn::ShiftLeft<13>(magnitude), rebias);
            wide = hn::Add(wide, hn::IfThenElseZero(hn::Gt(magnitude, hn::Set(d, 0x7BFF)), rebias));
            const auto subnormal = hn::Mul(hn::ConvertTo(Floats(), magnitude), hn::Set(Floats(), 0x1p-24F));
            wide = hn::IfThenElse(hn::Lt(magnitude, hn::Set(d, 0x400)), hn::BitCast(d, subnormal), wide);
            hn::StoreU(hn::Or(wide, hn::ShiftLeft<16>(hn::Xor(bits, magnitude))), d, to);
        });
}

} // namespace
} // namespace wscope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wscope::simd {

HWY_EXPORT(narrowKernel);
HWY_EXPORT(widenBFloat16Kernel);
HWY_EXPORT(widenFloat16Kernel);

std::uint64_t narrowFloats(const std::byte* floats, std::byte* out, std::size_t count, const Minifloat& format,
                           bool clamp)
{
    return HWY_DYNAMIC_DISPATCH(narrowKernel)(floats, out, count, &format, clamp);
}

void widenBFloat16(const std::byte* in, std::byte* floats, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(widenBFloat16Kernel)(in, floats, count);
}

void widenFloat16(const std::byte* in, std::byte* floats, std::size_t count)
{
    HWY_DYNAMIC_DISPATCH(widenFloat16Kernel)(in, floats, count);
}

} // namespace wscope::simd
#endif
