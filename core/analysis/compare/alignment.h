#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/checkpoint/rename_rule.h"

namespace wscope {

struct AlignOptions {
    std::vector<RenameRule> renames; // turn left keys into right keys
    /// Compare only what is under these keys, as if the prefixes were not there. Both sides may be one checkpoint.
    std::string leftRoot;
    std::string rightRoot;
};

/// Positions in each side's tensors; one may be absent.
struct Pair {
    std::optional<std::uint32_t> left;
    std::optional<std::uint32_t> right;
    /// One side lacks the name, and the tensor that it is tied to stands in for it.
    bool standsInForTie = false;
    bool isNamedByLeft = false; // the right key is a stand-in's, or that of packed codes
};

struct Alignment {
    std::vector<Pair> pairs;        // the unmatched first, then in natural order of the key
    std::vector<std::string> notes; // sentences on how keys were matched, other than by being equal
};

/// Matches keys through wrapper prefixes, roots such as "model." and "master.", and GGUF's names. Reads no tensor.
Alignment align(const Checkpoint& left, const Checkpoint& right, const AlignOptions& options = {});

/// True if values could pair keys that names did not.
bool hasUnmatchedOnBothSides(const Alignment& alignment);
void sortPairs(Alignment& alignment, const Checkpoint& left, const Checkpoint& right);

/// The key to show for a pair: the right one, where there is one.
const std::string& keyOf(const Pair& pair, const Checkpoint& left, const Checkpoint& right);

} // namespace wscope
