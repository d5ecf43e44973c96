#pragma once

#include "core/layouts/framework.h"

namespace wscope::layouts {

/// Throws if the config contradicts what the checkpoint records in a way that no shape would show, such as its count
/// of heads. Returns sentences on settings that differ but may have been changed on purpose.
std::vector<std::string> holdAgainstRecords(const Model& model, const Value& config, const Records& records,
                                            const std::string& where);

} // namespace wscope::layouts
