#pragma once

#include "core/checkpoint/rename_rule.h"

#include <vector>

namespace wscope {

struct NamePair {
    std::string left;
    std::string right;
};

/// One rule for the keys that differ only in their numbers, where most of them follow one. A pair that goes against
/// it is overruled, since two layers that have changed places are a fault to be shown. Other pairs get a rule each.
std::vector<RenameRule> inferRules(std::span<const NamePair> pairs);

} // namespace wscope
