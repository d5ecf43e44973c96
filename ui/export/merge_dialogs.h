#pragma once

#include "core/checkpoint/checkpoint.h"

class QWidget;

namespace wscope::ui {

/// Asks how to merge these checkpoints and any others, and queues the merge.
void askToMerge(QWidget* parent, const std::vector<std::string>& models);

/// Asks for a rank and a place, writes the adapter, and shows how much of each change it keeps.
void askToExtractAdapter(QWidget* parent, const CheckpointPtr& base, const CheckpointPtr& tuned);

} // namespace wscope::ui
