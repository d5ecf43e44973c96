#pragma once

#include "core/io/byte_source.h"

#include <map>

namespace wscope {

bool isLevelDbTable(const ByteSource& file);
/// Every key and value of one of LevelDB's sorted tables, with each block's checksum verified.
std::map<std::string, std::string> readLevelDbTable(const ByteSource& file);

} // namespace wscope
