#pragma once

#include <string>

/// Few mutations keep a checksum right, so these mend the checksums and let the input reach the parser.
namespace wscope::fuzz {

/// For each OCDBT envelope in the bytes.
std::string withOcdbtChecksums(std::string bytes);
/// For a LevelDB table with one block of data.
std::string withTableChecksums(std::string bytes);

} // namespace wscope::fuzz
