#pragma once

#include "core/model/checkpoint.h"

namespace wscope {

/// Keys chosen by globs; see globSelects.
struct Selection {
    std::vector<std::string> keys; // none means all
    std::vector<std::string> drop;

    bool isEverything() const { return keys.empty() && drop.empty(); }
    bool selects(std::string_view key) const;
};

/// Keeps the chosen tensors and saved values. Headers and side files describe the whole, so only `drop` takes them.
Checkpoint selected(Checkpoint checkpoint, const Selection& selection);

} // namespace wscope
