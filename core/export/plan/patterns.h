#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// A pattern in the words of the tree's filter, and what it stands for in one checkpoint.
struct PatternMatch {
    std::string pattern;
    std::vector<std::string> keys;
    std::vector<std::string> globs; // that select the same keys, for an export's options and its command
};

/// One for each of the patterns, which have commas between them. A pattern that is a tensor's whole key means that
/// tensor alone. Throws ErrorKind::Invalid for one that cannot be read, or that would need a scan.
std::vector<PatternMatch> matchPatterns(const Checkpoint& checkpoint, std::string_view patterns);

/// Globs for the weights and biases of the model's norms.
std::vector<std::string> normGlobsOf(const Checkpoint& checkpoint);

} // namespace wscope
