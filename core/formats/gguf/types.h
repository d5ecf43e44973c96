#pragma once

#include "core/kernels/dtype.h"

#include <array>

namespace wscope::gguf {

constexpr std::string_view magic = "GGUF";
constexpr std::string_view alignmentKey = "general.alignment";
constexpr std::uint64_t defaultAlignment = 32;

/// DType::Unknown for a number that is newer than we are.
DType dtypeNumbered(std::uint32_t number);
std::optional<std::uint32_t> numberOf(DType dtype);

struct ValueType {
    std::string_view name;
    DType dtype; // Unknown for strings and arrays
};

/// Indexed by the number in the file.
constexpr auto valueTypes = std::to_array<ValueType>({
    {"uint8", DType::UInt8},
    {"int8", DType::Int8},
    {"uint16", DType::UInt16},
    {"int16", DType::Int16},
    {"uint32", DType::UInt32},
    {"int32", DType::Int32},
    {"float32", DType::Float32},
    {"bool", DType::Bool},
    {"string", DType::Unknown},
    {"array", DType::Unknown},
    {"uint64", DType::UInt64},
    {"int64", DType::Int64},
    {"float64", DType::Float64},
});
constexpr std::uint32_t stringType = 8;
constexpr std::uint32_t arrayType = 9;

} // namespace wscope::gguf
