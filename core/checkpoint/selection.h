#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Keys chosen by globs; see globSelects.
struct Selection {
    std::vector<std::string> keys; // none means all
    std::vector<std::string> drop;

    bool isEverything() const { return keys.empty() && drop.empty(); }
    bool selects(std::string_view key) const;
};

/// What a selection does with a quantized weight's companions.
enum class Companions {
    ByTheirKeys,  // for looking at them
    FollowWeight, // for writing: a weight keeps all that it needs, and one that is dropped takes them along
};

/// A quantized weight is chosen by its stored key or its logical one.
/// Keeps the chosen tensors and saved values. Headers and side files describe the whole, so only a glob in
/// `drop` that spells out the start of their key takes them.
Checkpoint selected(Checkpoint checkpoint, const Selection& selection, Companions companions = Companions::ByTheirKeys);
/// Throws ErrorKind::Invalid if `keys` selects nothing, which is likely a slip.
void requireMatches(const Checkpoint& checkpoint, const Selection& selection);

/// Positions of the tensors, in natural order of their keys.
std::vector<std::size_t> naturalOrder(const Checkpoint& checkpoint);

} // namespace wscope
