#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>

namespace wscope {

static_assert(std::endian::native == std::endian::little, "elements are handled in the byte order of their files");

/// From memory of any alignment.
template <typename T>
T loadLittle(const void* bytes)
{
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

template <typename T>
T byteSwapped(T value)
{
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
}

/// The type is always spelled out, because it decides how many bytes are written.
template <typename T>
void appendLittle(std::string& out, std::type_identity_t<T> value)
{
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

} // namespace wscope
