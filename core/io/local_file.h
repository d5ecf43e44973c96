#pragma once

#include "core/io/location.h"

/// The local half of location.h.
namespace wscope {

std::optional<Entry> statLocal(const std::string& path);
std::vector<Entry> listLocal(const std::string& path);
ByteSourcePtr openLocal(const std::string& path);

} // namespace wscope
