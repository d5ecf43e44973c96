#include "core/kernels/dtype.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <string>

namespace wscope {
namespace {

using enum DType;
using Kind = DTypeKind;

constexpr DTypeInfo block(DType dtype, std::string_view name, std::uint32_t elements, std::uint32_t bytes)
{
    return {dtype, name, name, Kind::Block, elements, bytes};
}

constexpr auto table = std::to_array<DTypeInfo>({
    {Float64, "float64", "f64", Kind::Float, 1, 8},
    {Float32, "float32", "f32", Kind::Float, 1, 4},
    {Float16, "float16", "f16", Kind::Float, 1, 2},
    {BFloat16, "bfloat16", "bf16", Kind::Float, 1, 2},
    {Float8E4M3, "float8_e4m3fn", "e4m3", Kind::Float, 1, 1},
    {Float8E5M2, "float8_e5m2", "e5m2", Kind::Float, 1, 1},
    {Float8E4M3Fnuz, "float8_e4m3fnuz", "e4m3fnuz", Kind::Float, 1, 1},
    {Float8E5M2Fnuz, "float8_e5m2fnuz", "e5m2fnuz", Kind::Float, 1, 1},
    {Float8E8M0, "float8_e8m0fnu", "e8m0", Kind::Float, 1, 1},
    {Int64, "int64", "i64", Kind::Signed, 1, 8},
    {Int32, "int32", "i32", Kind::Signed, 1, 4},
    {Int16, "int16", "i16", Kind::Signed, 1, 2},
    {Int8, "int8", "i8", Kind::Signed, 1, 1},
    {UInt64, "uint64", "u64", Kind::Unsigned, 1, 8},
    {UInt32, "uint32", "u32", Kind::Unsigned, 1, 4},
    {UInt16, "uint16", "u16", Kind::Unsigned, 1, 2},
    {UInt8, "uint8", "u8", Kind::Unsigned, 1, 1},
    {Bool, "bool", "bool", Kind::Bool, 1, 1},
    {Complex128, "complex128", "c128", Kind::Complex, 1, 16},
    {Complex64, "complex64", "c64", Kind::Complex, 1, 8},
    {Complex32, "complex32", "c32", Kind::Complex, 1, 4},
    {Float4E2M1x2, "float4_e2m1fn_x2", "f4", Kind::PackedFloat, 1, 1},
    {Float6E2M3, "float6_e2m3fn", "e2m3", Kind::PackedFloat, 4, 3},
    {Float6E3M2, "float6_e3m2fn", "e3m2", Kind::PackedFloat, 4, 3},
    {QInt8, "qint8", "qint8", Kind::Affine, 1, 1},
    {QUInt8, "quint8", "quint8", Kind::Affine, 1, 1},
    {QInt32, "qint32", "qint32", Kind::Affine, 1, 4},
    block(Q1_0, "q1_0", 128, 18),
    block(Q2_0, "q2_0", 64, 18),
    block(Q4_0, "q4_0", 32, 18),
    block(Q4_1, "q4_1", 32, 20),
    block(Q5_0, "q5_0", 32, 22),
    block(Q5_1, "q5_1", 32, 24),
    block(Q8_0, "q8_0", 32, 34),
    block(Q8_1, "q8_1", 32, 36),
    block(Q2_K, "q2_k", 256, 84),
    block(Q3_K, "q3_k", 256, 110),
    block(Q4_K, "q4_k", 256, 144),
    block(Q5_K, "q5_k", 256, 176),
    block(Q6_K, "q6_k", 256, 210),
    block(Q8_K, "q8_k", 256, 292),
    block(IQ1_S, "iq1_s", 256, 50),
    block(IQ1_M, "iq1_m", 256, 56),
    block(IQ2_XXS, "iq2_xxs", 256, 66),
    block(IQ2_XS, "iq2_xs", 256, 74),
    block(IQ2_S, "iq2_s", 256, 82),
    block(IQ3_XXS, "iq3_xxs", 256, 98),
    block(IQ3_S, "iq3_s", 256, 110),
    block(IQ4_NL, "iq4_nl", 32, 18),
    block(IQ4_XS, "iq4_xs", 256, 136),
    block(TQ1_0, "tq1_0", 256, 54),
    block(TQ2_0, "tq2_0", 256, 66),
    block(MXFP4, "mxfp4", 32, 17),
    block(NVFP4, "nvfp4", 64, 36),
    {Unknown, "unknown", "unknown", Kind::Unknown, 1, 0},
});

static_assert(table.size() == static_cast<std::size_t>(Unknown) + 1);
static_assert(std::ranges::is_sorted(table, {}, &DTypeInfo::dtype), "the table is indexed by DType");

constexpr auto aliases = std::to_array<std::pair<std::string_view, DType>>({
    {"double", Float64},
    {"fp64", Float64},
    {"float", Float32},
    {"fp32", Float32},
    {"single", Float32},
    {"half", Float16},
    {"fp16", Float16},
    {"bfloat", BFloat16},
    {"fp8", Float8E4M3},
    {"f8", Float8E4M3},
    {"float8", Float8E4M3},
    {"e4m3fn", Float8E4M3},
    {"float8_e4m3", Float8E4M3},
    {"e8m0fnu", Float8E8M0},
    {"fp4", Float4E2M1x2},
    {"long", Int64},
    {"int", Int32},
    {"short", Int16},
    {"cfloat", Complex64},
    {"cdouble", Complex128},
    {"chalf", Complex32},
});

} // namespace

const DTypeInfo& infoOf(DType dtype)
{
    return table[static_cast<std::size_t>(dtype)];
}

std::span<const DTypeInfo> allDTypes()
{
    return table;
}

std::string_view nameOf(DType dtype)
{
    return infoOf(dtype).name;
}

std::optional<DType> parseDType(std::string_view text)
{
    const std::string lower = replaceAll(toLower(trim(text)), "-", "_");
    std::string_view name = lower;
    for (const std::string_view prefix : {"torch.", "numpy.", "np.", "fp8_", "f8_"}) {
        name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
    }
    for (const DTypeInfo& info : table) {
        if (info.dtype != Unknown && (info.name == name || info.shortName == name)) {
            return info.dtype;
        }
    }
    for (const auto& [alias, dtype] : aliases) {
        if (alias == name) {
            return dtype;
        }
    }
    return std::nullopt;
}

std::uint64_t byteCount(DType dtype, std::uint64_t elements)
{
    const DTypeInfo& info = infoOf(dtype);
    return (info.blockElements == 1 ? elements : elements / info.blockElements) * info.blockBytes;
}

std::size_t itemSize(DType dtype)
{
    return infoOf(dtype).blockBytes;
}

bool isFloat(DType dtype)
{
    return infoOf(dtype).kind == Kind::Float;
}

bool isPlain(DType dtype)
{
    return dtype <= Bool;
}

} // namespace wscope
