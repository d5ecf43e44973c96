#pragma once

#include "core/edit/lora.h"
#include "core/merge/extraction.h"
#include "core/merge/merge.h"
#include "core/service/exporting.h"
#include "core/service/snapshot.h"

namespace wscope::service {

AdapterPreview adapterPreview(const Checkpoint& checkpoint, const Edit& edit, const Job& job);

/// Why a checkpoint with these findings would not load once it is saved.
std::vector<Finding> loadFaultsIn(const Findings& findings);

/// Opens the models, and writes their merge.
ExportOutcome writeMerge(const MergeOptions& merging, const ExportOptions& options, const Job& job);

/// Extracts an adapter, and writes it. The result no longer holds the adapter's tensors.
Extraction writeAdapter(const Checkpoint& base, const Checkpoint& tuned, std::size_t rank, const ExportOptions& options,
                        const Job& job);

} // namespace wscope::service
