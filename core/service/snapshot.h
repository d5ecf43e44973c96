#pragma once

#include "core/analysis/audit/audit.h"
#include "core/analysis/audit/evidence.h"
#include "core/analysis/statistics/overview.h"
#include "core/edit/recipe.h"
#include "core/service/lazy.h"

namespace wscope {

/// An audit, with what the views need to mark their rows.
struct Findings {
    Audit audit;
    /// False while it covers only what can be told without reading tensors.
    bool complete = false;
    /// By tensor. Notes leave no mark.
    std::vector<Severity> worst;
    /// The errors and warnings that name each tensor, as positions in audit.findings.
    std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> byTensor;
};

using FindingsPtr = std::shared_ptr<const Findings>;

class HistoryStep;

/// One state of a document. It never changes: an edit makes another, and undo exchanges them.
struct Snapshot {
    CheckpointPtr checkpoint;
    Recipe recipe; // from the checkpoint on disk to this one
    TensorIndex index;
    /// Tensors and saved values in natural order. An item is a tensor's position, or the number of tensors plus
    /// a value's position.
    std::vector<std::uint32_t> order;
    std::vector<bool> edited;   // by tensor
    std::vector<bool> repeated; // by tensor: it is tied to one that comes before it
    /// By tensor, for the quantized weights that are stored under another key.
    std::unordered_map<std::uint32_t, std::string> logicalKeys;
    ParameterLinks links;
    Lazy<ParameterLinks> linksWithSteps;
    Overview overview;
    FindingsPtr structuralFindings;
    std::shared_ptr<const HistoryStep> step; // null without edits

    bool isTensor(std::uint32_t item) const { return item < checkpoint->tensors.size(); }
    const Tensor& tensor(std::size_t position) const { return checkpoint->tensors[position]; }
    const PlainValue& value(std::uint32_t item) const { return checkpoint->values[item - checkpoint->tensors.size()]; }
    /// For a quantized weight, its logical key.
    const std::string& keyOf(std::uint32_t item) const;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

/// What the window asks for. A call that takes a Job may read files, and so belongs on a worker.
namespace service {

SnapshotPtr snapshotOf(Checkpoint unedited, const Job& job);
SnapshotPtr openSnapshot(const std::string& location, const Job& job);
/// Null if the edits change nothing.
SnapshotPtr editedSnapshot(const Snapshot& current, const Recipe& edits, const Checkpoint& original, const Job& job);

/// With no step, it is that of the original.
SnapshotPtr snapshotAt(const std::shared_ptr<const HistoryStep>& step, const CheckpointPtr& original, const Job& job);
/// Measures every tensor into `cache`, and audits the checkpoint.
FindingsPtr scan(const Snapshot& snapshot, StatsCache& cache, const Job& job);
/// The same findings, less those that the user has accepted.
FindingsPtr withoutAccepted(const Snapshot& snapshot, const FindingsPtr& findings,
                            const std::function<bool(const Finding&)>& isAccepted);

/// The audit as a page of HTML. It scans first if the findings are not complete.
std::string report(const Checkpoint& checkpoint, const Findings& findings, StatsCache& cache, const Job& job);
/// True if reading its tensors fetches them. An SSH host measures its own, unless an edit has brought in a file from
/// elsewhere.
bool needsDownload(const Checkpoint& checkpoint);
/// Throws if a file has changed since opening, or if its host cannot be reached.
void checkSource(const Checkpoint& checkpoint, const Job& job);
/// Of the tensors at these positions.
Overview overview(const Snapshot& snapshot, std::span<const std::uint32_t> tensors);
/// The key of the first tensor that shares its elements with the one at this position.
const std::string& firstTiedKey(const Snapshot& snapshot, std::uint32_t position);

} // namespace service

} // namespace wscope
