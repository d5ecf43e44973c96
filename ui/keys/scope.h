#pragma once

#include "core/service/snapshot.h"
#include "ui/keys/key_tree.h"

namespace wscope::ui {

/// The rows that are selected in a checkpoint's tree. It is cheap to copy; listing what is under it belongs in a job.
struct Scope {
    SnapshotPtr snapshot;
    KeyTreePtr tree;
    std::vector<KeyTree::NodeId> nodes;

    /// The root is selected, which holds only what the filter left.
    bool isWhole() const;
    bool isFiltered() const;
    /// The key of the one group that is selected, which is empty for the whole checkpoint.
    std::optional<std::string> group() const;
    /// The position of the one tensor that is selected.
    std::optional<std::uint32_t> tensor() const;
    /// The fewest exact keys, of groups, tensors and values, that name what is selected. None for the whole.
    std::vector<std::string> keys() const;

    /// Items as in Snapshot::order, each once.
    std::vector<std::uint32_t> items() const;
    std::vector<std::uint32_t> tensors() const;
};

} // namespace wscope::ui
