#pragma once

#include <map>
#include <string>

namespace wscope {

/// The weight and index files of whatever checkpoints are in a local folder, each with its family (see
/// huggingface::familyOf). Side files and strangers are not among them.
std::map<std::string, std::string> weightFilesIn(const std::string& folder);

} // namespace wscope
