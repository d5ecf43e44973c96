#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace wscope {

// clang-format off
enum class DType : std::uint8_t {
    Float64, Float32, Float16, BFloat16,
    Float8E4M3, Float8E5M2, Float8E4M3Fnuz, Float8E5M2Fnuz, Float8E8M0,
    Int64, Int32, Int16, Int8, UInt64, UInt32, UInt16, UInt8, Bool,
    Complex128, Complex64, Complex32,
    Float4E2M1x2, // one element is a byte that holds two values, as in PyTorch
    Float6E2M3, Float6E3M2,
    QInt8, QUInt8, QInt32,
    // GGUF block types
    Q1_0, Q2_0, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q8_1, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, Q8_K,
    IQ1_S, IQ1_M, IQ2_XXS, IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S, IQ4_NL, IQ4_XS, TQ1_0, TQ2_0, MXFP4, NVFP4,
    Unknown,
};
// clang-format on

enum class DTypeKind : std::uint8_t { Float, Signed, Unsigned, Bool, Complex, PackedFloat, Affine, Block, Unknown };

struct DTypeInfo {
    DType dtype;
    std::string_view name;      // as PyTorch spells it; GGUF block types in lower case
    std::string_view shortName; // "bf16"
    DTypeKind kind;
    std::uint32_t blockElements; // 1, except where elements share bytes
    std::uint32_t blockBytes;
};

const DTypeInfo& infoOf(DType dtype);
std::span<const DTypeInfo> allDTypes();
std::string_view nameOf(DType dtype);
/// Takes the usual spellings in any letter case: "bfloat16", "BF16", "half", "torch.float32", "q4_k".
std::optional<DType> parseDType(std::string_view text);

/// `elements` must fill whole blocks, and the result must fit; readers check both with checkedByteCount.
std::uint64_t byteCount(DType dtype, std::uint64_t elements);
/// The size of one block, which for most dtypes is one element.
std::size_t itemSize(DType dtype);

/// One real floating-point value in each element.
bool isFloat(DType dtype);
/// One real number in each element: a float, an integer or a bool. Kernels take only these.
bool isPlain(DType dtype);

} // namespace wscope
