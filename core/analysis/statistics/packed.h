#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

/// Plain structs as bytes, for the scan store. Its entries are checksummed and never leave this machine's cache.
namespace wscope {

template <typename T>
    requires std::is_trivially_copyable_v<T>
std::string pack(const std::vector<T>& items)
{
    return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

/// Nothing unless `bytes` holds exactly `count` items.
template <typename T>
    requires std::is_trivially_copyable_v<T>
std::optional<std::vector<T>> unpack(const std::optional<std::string>& bytes, std::size_t count)
{
    if (!bytes || count == 0 || bytes->size() != count * sizeof(T)) {
        return std::nullopt;
    }
    std::vector<T> items(count);
    std::memcpy(static_cast<void*>(items.data()), bytes->data(), bytes->size());
    return items;
}

} // namespace wscope
