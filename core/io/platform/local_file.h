#pragma once

#include "core/io/location.h"

/// These implement the functions of location.h for local paths.
namespace wscope {

std::optional<Entry> statLocal(const std::string& path);
std::vector<Entry> listLocal(const std::string& path);
ByteSourcePtr openLocal(const std::string& path);

/// Differs between two files, and after a rewrite, even where sizes and modification times agree.
std::string identityOfLocal(const std::string& path);

} // namespace wscope
