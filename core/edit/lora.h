#pragma once

#include "core/edit/edit.h"

namespace wscope {

/// What merging an adapter would do.
struct AdapterPreview {
    struct Row {
        std::string key;
        std::string change; // "rank 8, times 2"
        bool isGone = false;
    };
    std::vector<Row> rows; // those that are gone come first
    std::size_t gone = 0;
};

/// For a merge_lora step. It lists the modules that are gone instead of refusing them, and reads no weight.
AdapterPreview previewAdapter(Checkpoint checkpoint, const Edit& edit, const Job& job = {});

/// True for a model like GPT-2, whose Conv1D layers keep their outputs on the second axis.
bool hasConv1D(const Checkpoint& checkpoint);
/// Whether a key of such a model is of one of those layers.
bool namesConv1D(std::string_view key);

} // namespace wscope
