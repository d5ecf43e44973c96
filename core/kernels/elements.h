#pragma once

#include "core/kernels/dtype.h"

#include <cstddef>
#include <cstring>

/// Single elements, for the paths where exactness matters more than speed.
namespace wscope {

template <typename T>
T loadAs(const std::byte* data, std::size_t index = 0)
{
    T value;
    std::memcpy(&value, data + index * sizeof(T), sizeof(T));
    return value;
}

template <typename T>
void storeAs(std::byte* data, std::size_t index, T value)
{
    std::memcpy(data + index * sizeof(T), &value, sizeof(T));
}

/// Calls `visitor` with a zero of the C++ type of an integer dtype; bool goes as uint8.
template <typename Visitor>
auto visitInteger(DType dtype, Visitor&& visitor)
{
    switch (dtype) {
    case DType::Int64:
        return visitor(std::int64_t{});
    case DType::Int32:
        return visitor(std::int32_t{});
    case DType::Int16:
        return visitor(std::int16_t{});
    case DType::Int8:
        return visitor(std::int8_t{});
    case DType::UInt64:
        return visitor(std::uint64_t{});
    case DType::UInt32:
        return visitor(std::uint32_t{});
    case DType::UInt16:
        return visitor(std::uint16_t{});
    default:
        return visitor(std::uint8_t{});
    }
}

/// Holds every value of every integer dtype.
__extension__ using AnyInteger = __int128;

/// An element of an integer dtype, or of bool.
inline AnyInteger integerAt(DType dtype, const std::byte* data, std::size_t index = 0)
{
    return visitInteger(dtype, [&]<typename T>(T) -> AnyInteger { return loadAs<T>(data, index); });
}

/// An element of any plain dtype. It is exact, but for integers beyond 2^53.
double doubleAt(DType dtype, const std::byte* data, std::size_t index = 0);

} // namespace wscope
