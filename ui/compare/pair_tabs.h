#pragma once

#include "core/service/comparing.h"
#include "ui/widgets/tab_table.h"

namespace wscope::ui {

class PairView;

std::span<const TabKind<PairValues, PairView>> pairTabs();

} // namespace wscope::ui
