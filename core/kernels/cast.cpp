#include "core/kernels/cast.h"

#include "core/kernels/elements.h"
#include "core/kernels/simd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace wscope {
namespace {

using enum DType;
using simd::Minifloat;

/// Intermediate values stay in the first-level cache.
constexpr std::size_t stepElements = 2048;

Minifloat formatOf(DType dtype)
{
    switch (dtype) {
    case Float16:
        return {16, 10, 15, 0x7BFF, 0x7E00, 0x7C00, true, true};
    case BFloat16:
        return {16, 7, 127, 0x7F7F, 0x7FC0, 0x7F80, true, true};
    case Float8E5M2:
        return {8, 2, 15, 0x7B, 0x7F, 0x7C, true, true};
    case Float8E4M3:
        return {8, 3, 7, 0x7E, 0x7F, 0x7E, false, true};
    case Float8E4M3Fnuz:
        return {8, 3, 8, 0x7F, 0x80, 0x80, false, false};
    default:
        return {8, 2, 16, 0x7F, 0x80, 0x80, false, false};
    }
}

float decodeMagnitude(std::uint32_t code, const Minifloat& format)
{
    const auto exponent = static_cast<int>(code >> format.mantissaBits);
    const std::uint32_t mantissa = code & ((1U << format.mantissaBits) - 1);
    return std::ldexp(static_cast<float>(exponent == 0 ? mantissa : mantissa | 1U << format.mantissaBits),
                      std::max(exponent, 1) - format.bias - static_cast<int>(format.mantissaBits));
}

float decodeFloat8(DType dtype, std::uint32_t code)
{
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    if (dtype == Float8E8M0) {
        return code == 0xFF ? nan : std::ldexp(1.0F, static_cast<int>(code) - 127);
    }
    const Minifloat format = formatOf(dtype);
    const std::uint32_t magnitude = code & 0x7FU;
    float value = magnitude <= format.largest && code != format.nan ? decodeMagnitude(magnitude, format) : nan;
    if (format.hasInfinity && magnitude == format.overflow) {
        value = std::numeric_limits<float>::infinity();
    }
    return code > 0x7F ? -value : value;
}

const std::array<float, 256>& float8Table(DType dtype)
{
    static const auto tables = [] {
        std::array<std::array<float, 256>, 5> result{};
        for (std::size_t type = 0; type < result.size(); ++type) {
            for (std::uint32_t code = 0; code < 256; ++code) {
                result[type][code] =
                    decodeFloat8(static_cast<DType>(static_cast<std::size_t>(Float8E4M3) + type), code);
            }
        }
        return result;
    }();
    return tables[static_cast<std::size_t>(dtype) - static_cast<std::size_t>(Float8E4M3)];
}

template <typename From, typename To>
void convertEach(const std::byte* in, std::byte* out, std::size_t count)
{
    for (std::size_t i = 0; i < count; ++i) {
        storeAs(out, i, static_cast<To>(loadAs<From>(in, i)));
    }
}

template <typename To>
void convertIntegers(DType from, const std::byte* in, std::byte* out, std::size_t count)
{
    if (from == Bool) {
        for (std::size_t i = 0; i < count; ++i) {
            storeAs(out, i, static_cast<To>(in[i] != std::byte{0}));
        }
    } else {
        visitInteger(from, [&]<typename From>(From) { convertEach<From, To>(in, out, count); });
    }
}

void widenToFloat(DType from, const std::byte* in, std::byte* out, std::size_t count)
{
    if (from == Float32) {
        std::copy_n(in, count * sizeof(float), out);
    } else if (from == BFloat16) {
        simd::widenBFloat16(in, out, count);
    } else if (from == Float16) {
        simd::widenFloat16(in, out, count);
    } else if (from == Float64) {
        convertEach<double, float>(in, out, count);
    } else if (isFloat(from)) {
        const std::array<float, 256>& table = float8Table(from);
        for (std::size_t i = 0; i < count; ++i) {
            storeAs(out, i, table[static_cast<std::size_t>(in[i])]);
        }
    } else {
        convertIntegers<float>(from, in, out, count);
    }
}

void widenToDouble(DType from, const std::byte* in, std::byte* out, std::size_t count)
{
    if (from == Float64) {
        std::copy_n(in, count * sizeof(double), out);
    } else if (from == Float32) {
        convertEach<float, double>(in, out, count);
    } else if (!isFloat(from)) {
        convertIntegers<double>(from, in, out, count);
    } else {
        std::array<std::byte, stepElements * sizeof(float)> floats;
        for (std::size_t i = 0; i < count; i += stepElements) {
            const std::size_t step = std::min(stepElements, count - i);
            widenToFloat(from, in + i * itemSize(from), floats.data(), step);
            convertEach<float, double>(floats.data(), out + i * sizeof(double), step);
        }
    }
}

/// Finds the doubles that became infinite as floats, and makes them the largest float if asked.
std::uint64_t mendOverflows(const std::byte* doubles, std::byte* floats, std::size_t count, bool clamp)
{
    std::uint64_t overflows = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const auto value = loadAs<float>(floats, i);
        if (std::isinf(value) && std::isfinite(loadAs<double>(doubles, i))) {
            ++overflows;
            storeAs(floats, i, clamp ? std::copysign(std::numeric_limits<float>::max(), value) : value);
        }
    }
    return overflows;
}

std::uint64_t narrowToExponents(const std::byte* floats, std::byte* out, std::size_t count, bool clamp)
{
    std::uint64_t overflows = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const std::uint32_t magnitude = loadAs<std::uint32_t>(floats, i) & 0x7FFFFFFFU;
        // Halves round up, except the one below the smallest normal float.
        std::uint32_t code = magnitude == 0x400000 ? 0 : std::min((magnitude + 0x400000) >> 23U, 0xFFU);
        if (code == 0xFF && magnitude <= 0x7F800000) {
            ++overflows;
            code -= clamp ? 1 : 0;
        }
        out[i] = static_cast<std::byte>(code);
    }
    return overflows;
}

std::uint64_t narrowFloats(const std::byte* floats, DType to, std::byte* out, std::size_t count, bool clamp)
{
    return to == Float8E8M0 ? narrowToExponents(floats, out, count, clamp)
                            : simd::narrowFloats(floats, out, count, formatOf(to), clamp);
}

template <typename To>
std::uint64_t castToInteger(DType from, const std::byte* in, std::byte* out, std::size_t count)
{
    constexpr double beyondEveryInteger = 0x1p65;
    std::uint64_t overflows = 0;
    for (std::size_t i = 0; i < count; ++i) {
        AnyInteger whole = 0;
        if (!isFloat(from)) {
            whole = integerAt(from, in, i);
        } else if (const double value = doubleAt(from, in, i); std::isnan(value)) {
            ++overflows;
        } else {
            whole = static_cast<AnyInteger>(std::clamp(value, -beyondEveryInteger, beyondEveryInteger));
        }
        const auto held =
            std::clamp<AnyInteger>(whole, std::numeric_limits<To>::lowest(), std::numeric_limits<To>::max());
        overflows += held == whole ? 0 : 1;
        storeAs(out, i, static_cast<To>(held));
    }
    return overflows;
}

} // namespace

double doubleAt(DType dtype, const std::byte* data, std::size_t index)
{
    double value = 0;
    toDoubles(dtype, data + index * itemSize(dtype), &value, 1);
    return value;
}

std::uint64_t cast(DType from, const std::byte* in, DType to, std::byte* out, std::size_t count, OnOverflow onOverflow)
{
    const bool clamp = onOverflow == OnOverflow::Clamp;
    if (from == to) {
        std::copy_n(in, count * itemSize(from), out);
        return 0;
    }
    if (to == Bool) {
        for (std::size_t i = 0; i < count; ++i) {
            out[i] = static_cast<std::byte>(doubleAt(from, in, i) != 0);
        }
        return 0;
    }
    if (!isFloat(to)) {
        return visitInteger(to, [&]<typename To>(To) { return castToInteger<To>(from, in, out, count); });
    }
    if (to == Float64) {
        widenToDouble(from, in, out, count);
        return 0;
    }
    if (to == Float32) {
        widenToFloat(from, in, out, count);
        return from == Float64 ? mendOverflows(in, out, count, clamp) : 0;
    }
    if (from == Float32) {
        return narrowFloats(in, to, out, count, clamp);
    }
    // PyTorch goes through float32 too, and so rounds a float64 twice.
    std::uint64_t overflows = 0;
    std::array<std::byte, stepElements * sizeof(float)> floats;
    for (std::size_t i = 0; i < count; i += stepElements) {
        const std::size_t step = std::min(stepElements, count - i);
        cast(from, in + i * itemSize(from), Float32, floats.data(), step, OnOverflow::Clamp);
        overflows += narrowFloats(floats.data(), to, out + i * itemSize(to), step, clamp);
    }
    return overflows;
}

void toFloats(DType from, const std::byte* in, float* out, std::size_t count)
{
    widenToFloat(from, in, reinterpret_cast<std::byte*>(out), count);
}

void toDoubles(DType from, const std::byte* in, double* out, std::size_t count)
{
    widenToDouble(from, in, reinterpret_cast<std::byte*>(out), count);
}

NumericRange rangeOf(DType dtype)
{
    const auto ofType = []<typename T>(T) {
        using Limits = std::numeric_limits<T>;
        const auto orOne = [](T value) { return Limits::is_integer ? 1.0 : static_cast<double>(value); };
        return NumericRange{
            static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max()), orOne(Limits::min()),
            orOne(Limits::denorm_min()),           orOne(Limits::epsilon()),           Limits::has_infinity};
    };
    if (dtype == Float64 || dtype == Float32) {
        return dtype == Float64 ? ofType(0.0) : ofType(0.0F);
    }
    if (!isFloat(dtype)) {
        return dtype == Bool ? NumericRange{0, 1, 1, 1, 1, false} : visitInteger(dtype, ofType);
    }
    if (dtype == Float8E8M0) {
        return {0x1p-127, 0x1p127, 0x1p-127, 0x1p-127, 1, false};
    }
    const Minifloat format = formatOf(dtype);
    const double largest = decodeMagnitude(format.largest, format);
    return {-largest,
            largest,
            decodeMagnitude(1U << format.mantissaBits, format),
            decodeMagnitude(1, format),
            std::ldexp(1.0, -static_cast<int>(format.mantissaBits)),
            format.hasInfinity};
}

bool holdsExactly(DType to, DType from)
{
    const NumericRange target = rangeOf(to);
    const NumericRange source = rangeOf(from);
    const bool covers = target.lowest <= source.lowest && target.largest >= source.largest;
    if (!isFloat(from)) {
        return covers && (!isFloat(to) || source.largest <= 2 / target.epsilon);
    }
    return isFloat(to) && covers && target.smallest <= source.smallest && target.epsilon <= source.epsilon &&
           (target.hasInfinity || !source.hasInfinity);
}

} // namespace wscope
