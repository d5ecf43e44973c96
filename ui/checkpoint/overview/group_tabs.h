#pragma once

#include "ui/keys/checkpoint_tree_model.h"
#include "ui/keys/scope.h"
#include "ui/widgets/tab_table.h"

namespace wscope::ui {

class GroupView;

struct ShownGroup {
    Scope scope;
    Totals totals;
};

std::span<const TabKind<ShownGroup, GroupView>> groupTabs();

} // namespace wscope::ui
