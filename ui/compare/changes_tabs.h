#pragma once

#include "ui/compare/comparison_tree_model.h"
#include "ui/widgets/tab_table.h"

namespace wscope::ui {

class ChangesView;

/// A group of a comparison.
struct ShownChanges {
    ComparisonTree tree;
    KeyTree::NodeId node = KeyTree::root;
    bool isSameGroup = false; // as before, with more of its pairs measured
};

std::span<const TabKind<ShownChanges, ChangesView>> changesTabs();

} // namespace wscope::ui
