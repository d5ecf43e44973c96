#pragma once

#include "core/service/snapshot.h"
#include "ui/checkpoint/tensor/series.h"
#include "ui/widgets/tab_table.h"

namespace wscope::ui {

class TensorView;

struct ShownTensor {
    SnapshotPtr snapshot;
    std::uint32_t position = 0;
    std::vector<Series> series; // its values, or none if it cannot be read

    const Tensor& tensor() const { return snapshot->tensor(position); }
};

std::span<const TabKind<ShownTensor, TensorView>> tensorTabs();

} // namespace wscope::ui
