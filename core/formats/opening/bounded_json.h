#pragma once

#include "core/base/value.h"
#include "core/io/byte_source.h"

namespace wscope {

/// parseJson for text from a checkpoint. It first counts the values, since each takes far more memory than text.
Value parseBoundedJson(std::string_view text, const std::string& where);
/// A whole JSON file. A Git LFS pointer or a web page in its place is reported as such.
Value readJson(const ByteSource& file);
/// For a glance at a side file: None if it is absent, malformed or past a limit, which its own reading reports.
Value readJsonIfSound(const std::string& location);

} // namespace wscope
